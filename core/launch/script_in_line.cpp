#include "core/launch/script_in_line.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/location.hpp"
#include "core/base/text.hpp"
#include "core/shell/shell_syntax.hpp"

namespace rmgr {
namespace {

// None of these commands writes a script that the line does not name.
constexpr auto preparing_commands =
    name_list("cd", "source", ".", "export", "unset", "set", "ulimit", "umask", "module", "ml",
              "conda", "mamba", "micromamba", "mkdir", "echo", "date", "hostname", "pwd", "sleep",
              "nvidia-smi", "exit", "cat", "zcat");

// A line cannot start the script runner. So the file itself runs, unless it has changed. `$0` is
// the script's name.
constexpr std::string_view run_if_unchanged =
    R"sh([ "$(cat /dev/fd/3)" = "$(cat -- "$0")" ] && exec "$@" 3<&-; )sh"
    R"sh(echo "rmgr: $0 has changed since the job was submitted, and this --shell line cannot )sh"
    R"sh(run its copy; to run the file as it is now, use 'rmgr retry $RM_JOB_ID'" >&2; exit 126)sh";

// This fails the line unless the script's name {0} still leads to the file {1}, or both are gone.
constexpr std::string_view same_file_check =
    R"sh({{ [ {0} -ef {1} ] || {{ [ ! -e {0} ] && [ ! -e {1} ]; }} || {{ echo "rmgr: in $PWD," {0} )sh"
    R"sh("is not the script that was copied at submission," {1}"; to run the file that is )sh"
    R"sh(there, put its name in quotes in the line" >&2; exit 126; }}; }})sh";

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

bool only_prepares(std::span<const std::string_view> words) {
    return words.empty() || (std::ranges::count(preparing_commands, words.front()) > 0 &&
                             (words.size() < 2 || words[1] != "run"));
}

// Sets the words and the text of `main`, or returns false if a copy cannot replace them.
bool take_words(MainCommand& main, std::span<const std::string_view> words, std::string_view line) {
    const auto is_literal = [](std::string_view word) { return shell_word(word) == word; };
    main.words.assign(words.begin(), std::ranges::find_if_not(words, is_literal));
    if (main.words.empty()) return false;
    const auto [index, is_operand] = script_word_of(main.words);
    main.words.resize(index + 1);
    main.text = {words.front().begin(), words[index].end()};
    const std::string_view before{line.begin(), main.text.begin()};
    const std::string_view name = main.words.back();
    // An earlier command may change PATH, or write a file that it names.
    return main.text.find_first_of("<>") == std::string_view::npos &&
           (is_operand || contains(name, "/") || trim(before).empty()) &&
           !has_word(before, last_name_of(name)) && !has_word(before, "CDPATH") &&
           before.find_first_of("(`") == std::string_view::npos;
}

}  // namespace

MainCommand main_command_of(std::string_view line) {
    ShellSyntax syntax = scan_shell_line(line);
    // The copy is on descriptor 3.
    if (contains(line, "3>") || contains(line, "3<") || !syntax.functions.empty()) return {};
    std::ranges::sort(syntax.commands, {}, [](const auto& words) { return words.front().data(); });
    MainCommand main;
    const char* read = line.data();
    bool follows_cd = false;
    for (const std::vector<std::string_view>& command : syntax.commands) {
        const char* start = command.front().data();
        if (start < read) return {};
        // Only these separators make each command run once, in order, and in the line's own shell.
        const std::string_view separator = trim(std::string_view{read, start});
        if (std::ranges::count(name_list("", ";", "&&", "|"), separator) == 0) return {};
        const auto words = without_assignments(command);
        const bool is_cd = !words.empty() && words.front() == "cd";
        if (separator != "|") {
            main.pipeline_start = static_cast<std::size_t>(start - line.data());
            main.follows_and = separator == "&&";
        } else if (is_cd || follows_cd) {
            return {};
        }
        if (!only_prepares(words)) return take_words(main, words, line) ? main : MainCommand{};
        if (is_cd && words.size() != 2) return {};
        if (is_cd) main.directories.push_back(words[1]);
        follows_cd = is_cd;
        read = command.back().data() + command.back().size();
    }
    return {};
}

std::optional<ScriptInvocation> invocation_in_line(ScriptCopy script, std::string_view line) {
    std::vector<std::string> words = main_command_of(line).words;
    if (words.empty()) return std::nullopt;
    script.word = std::ssize(words) - 1;
    ScriptInvocation invocation = invocation_of(script, words);
    if (!invocation.needs_runner) return invocation;
    words.insert(words.begin(),
                 {"/bin/sh", "-c", std::string{run_if_unchanged}, invocation.words.at(1)});
    return ScriptInvocation{std::move(words), std::move(invocation.variables)};
}

std::string with_main_command(std::string_view line, std::span<const std::string> variables,
                              std::span<const std::string> words,
                              const std::optional<std::string>& path) {
    const MainCommand main = main_command_of(line);
    const std::string_view replaced = main.text;
    if (replaced.empty()) return std::string{line};
    std::string result{line.begin(), replaced.begin()};
    // A `cd` may fail, and a sourced file may change the directory.
    if (path && !trim(line.substr(0, main.pipeline_start)).empty()) {
        result.insert(
            main.pipeline_start,
            fmt::format(same_file_check, single_quoted(main.words.back()), single_quoted(*path)) +
                (main.follows_and ? " && " : "; "));
    }
    if (!variables.empty()) result += "/usr/bin/env";
    for (const auto& list : {variables, words}) {
        for (const std::string& word : list) result += ' ' + single_quoted(word);
    }
    return result.append(replaced.end(), line.end());
}

}  // namespace rmgr
