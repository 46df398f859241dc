// The definition of a command. Parsing, --help, the man pages and completion all read it.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/api/options/arguments.hpp"

#include "cmd/io/notice.hpp"

namespace rmgr::cli {

struct Option {
    std::string_view name;  // without the dashes
    char letter = 0;
    std::string_view value;  // such as SIZE; empty for a flag
    std::string_view help;
    Offer offer = Offer::nothing;
    std::vector<std::string_view> choices;  // only offered; the command checks the value
};

struct Example {
    std::string_view line;
    std::string_view explanation;
};

struct Command {
    // Only a subcommand has its name here. A CommandEntry names the others.
    std::string_view name;
    // The parser enforces this usage text: `KEY` is required, `[NODE]` is optional, and `ID...`
    // takes any number of words.
    std::string_view operands;
    // A blank line separates paragraphs. A subcommand has only a phrase.
    std::string_view description;
    // Subcommands inherit these options. Every command also gets --instance and --help.
    std::vector<Option> options;
    std::vector<Command> subcommands;
    // The subcommand of this name runs if the user gives none. Its name may be empty.
    std::string_view default_subcommand;
    std::vector<Example> examples;
    Offer offer = Offer::nothing;  // for the operands
    std::vector<std::string_view> choices;
    // Runs the command, and returns the exit code.
    std::function<int(const Arguments&)> run;
    // Reports what parsing or `run` has thrown, and returns the exit code.
    int (*on_failure)(std::string_view name, const std::exception& failure) = nullptr;
    // Another system's command has its own rules for options, so it gets all words as operands.
    bool is_foreign = false;
};

// An `on_failure` for commands that exit with a job's code, from which their own must differ.
inline int report_run_failure(std::string_view /*name*/, const std::exception& failure) {
    report_failure(failure);
    return exit_run_failure;
}

// Only the command that is called gets defined, which keeps start-up short.
struct CommandEntry {
    std::string_view name;
    std::string_view summary;
    Command (*define)();
};

struct CommandGroup {
    std::string_view title;
    std::vector<CommandEntry> commands;
    // Another system's commands are listed only by `rmgr help DIALECT`. Ours have no dialect.
    std::string_view dialect;
};

// Every command of the executable, as cmd/main.cpp lists them.
using CommandTable = std::vector<CommandGroup>;

}  // namespace rmgr::cli
