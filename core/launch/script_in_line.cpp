#include "core/launch/script_in_line.hpp"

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
    // An earlier command may change PATH, or write a file that it names. A `cd` in a subshell
    // does not last.
    return main.text.find_first_of("<>") == std::string_view::npos &&
           (is_operand || contains(name, "/") || trim(before).empty()) &&
           !has_word(before, last_name_of(name)) &&
           (main.directories.empty() || !contains(before, ")"));
}

}  // namespace

MainCommand main_command_of(std::string_view line) {
    const ShellSyntax syntax = scan_shell_line(line);
    // The copy is on descriptor 3.
    if (contains(line, "3>") || contains(line, "3<") || !syntax.functions.empty()) return {};
    MainCommand main;
    for (const std::vector<std::string_view>& command : syntax.commands) {
        const auto words = without_assignments(command);
        if (!words.empty() && words.front() == "cd") {
            // In a loop, a later `cd` changes which file the next round runs.
            if (words.size() != 2 || (!main.words.empty() && has_word(line, "done"))) return {};
            if (main.words.empty()) main.directories.push_back(words[1]);
        }
        if (main.words.empty() && !only_prepares(words) && !take_words(main, words, line))
            return {};
    }
    return main;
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
                              std::span<const std::string> words) {
    const std::string_view replaced = main_command_of(line).text;
    if (replaced.empty()) return std::string{line};
    std::string result{line.begin(), replaced.begin()};
    if (!variables.empty()) result += "/usr/bin/env";
    for (const auto& list : {variables, words}) {
        for (const std::string& word : list) result += ' ' + single_quoted(word);
    }
    return result.append(replaced.end(), line.end());
}

}  // namespace rmgr
