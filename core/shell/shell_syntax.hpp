// Reads as much of a bash line as rmgr needs: the quoting of each opening brace, its commands and
// its pipelines. It never refuses a line, since only the shell decides what is valid.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace rmgr {

enum class Quoting : std::uint8_t {
    bare,
    double_quotes,  // or a here-document that expands variables
    single_quotes,
    escape_quotes,     // $'...'
    literal_document,  // <<'END'
    parameter,         // ${...}
    arithmetic,        // $((...))
    unclear,           // shells differ, or the text is read twice
};

struct Brace {
    std::size_t offset = 0;
    Quoting quoting = Quoting::bare;
};

struct PipelineStage {
    std::size_t start = 0;
    std::size_t end = 0;
    std::size_t pipe_end = 0;             // after the `|` or `|&` that follows it
    std::vector<std::string_view> words;  // as written; none for a compound command
};

struct Pipeline {
    std::vector<PipelineStage> stages;  // two or more
    bool in_background = false;
};

struct LinePart {
    std::size_t start = 0;
    std::size_t end = 0;
};

struct ShellFunction {
    std::string_view name;
    LinePart definition;
};

struct ShellSyntax {
    // These are in order, without those in comments and those after a backslash or a `$`.
    std::vector<Brace> braces;
    // An inner one comes before the one around it. There are none if the line was not understood.
    std::vector<Pipeline> pipelines;
    std::vector<std::vector<std::string_view>> commands;  // the words of each simple command
    // The conditions of `if`, `elif`, `while` and `until`, and what follows a `!`.
    std::vector<LinePart> conditions;
    std::vector<LinePart> before_or;  // the commands whose failure leads to a `||`
    std::vector<ShellFunction> functions;
    std::vector<std::string_view> variables;  // those that are read without a default value
    std::vector<std::string_view> loop_variables;
    bool uses_name = false;       // $0
    bool uses_arguments = false;  // $1, $@ and the like
};

// The words of a simple command, without the assignments before its name.
std::span<const std::string_view> without_assignments(std::span<const std::string_view> words);
// The name of a variable that `text` starts with, if any.
std::string_view leading_name(std::string_view text);

// The result holds views of `line`.
ShellSyntax scan_shell_line(std::string_view line);

}  // namespace rmgr
