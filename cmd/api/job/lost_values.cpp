#include "cmd/api/job/lost_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/error.hpp"
#include "core/base/location.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "core/placeholders/command_expansion.hpp"
#include "core/placeholders/parameters.hpp"
#include "core/placeholders/placeholders.hpp"
#include "core/shell/shell_syntax.hpp"

namespace rmgr {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr auto set_by_bash = name_list("RANDOM", "SECONDS", "HOSTNAME", "UID", "PPID", "REPLY");
constexpr auto assigning_commands = name_list("export", "local", "declare", "typeset", "readonly",
                                              "let", "read", "mapfile", "readarray", "getopts");

// A placeholder cannot work in --env, because the tasks of an array share one environment.
void check_variables(const JobOptions& options, const PlaceholderNames& names) {
    for (const std::string_view entry : options.variables) {
        for (const Placeholder& found : names.all_in(entry, braces_in_word(entry))) {
            const bool is_json = found.text == "{}" && entry.find("{\"") < found.offset;
            if (found.doubled || is_json) continue;
            const std::string shown = printable(entry);
            throw Error{
                ErrorKind::usage,
                fmt::format("{} is not filled in within --env", printable(found.text)),
                fmt::format(fmt::runtime(options.spec.shell ? "start the line with export {};"
                                                            : "write env {} before the command"),
                            shown) +
                    " (for the text itself, export the variable before you submit)"};
        }
    }
}

// A command that uses both {task} and {task:N} is accepted, because its author knows the
// difference.
void check_padding(const JobOptions& options, const PlaceholderNames& names) {
    if (options.task_width == 0 || names.parameter_count() > 0) return;
    bool is_unpadded = false;
    for (const std::string& word : options.spec.command) {
        for (const Placeholder& found : names.all_in(word, braces_in_word(word))) {
            if (found.doubled || names.all()[found.index] != "task") continue;
            if (found.width > 0) return;
            is_unpadded = true;
        }
    }
    if (!is_unpadded) return;
    throw Error{ErrorKind::usage, "{task} would not have the leading zeros of --array",
                fmt::format("write {{task:{}}} to keep them, or leave them out of --array",
                            options.task_width)};
}

// Returns true if this `{}` is an empty hash or block of the program, or a field of a format
// string.
bool is_code(std::string_view program, std::size_t at) {
    char quote = 0;
    for (std::size_t index = 0; index < at; ++index) {
        const char byte = program[index];
        if (byte == '\\') ++index;
        if ((byte == '"' || byte == '\'') && (quote == 0 || quote == byte))
            quote = quote == 0 ? byte : '\0';
    }
    const std::string_view after = program.substr(at + 2);
    if (quote != 0) return after.substr(after.find(quote) + 1).starts_with(".format(");
    return at > 0 && program.substr(at - 1).find_first_of(" =>(),:") == 0 &&
           (after.empty() || after.find_first_of(" \n;,)}") == 0);
}

// Outside quotes, only a number can be meant as a value in a program such as `perl -e PROGRAM`.
void check_program_text(const JobSpec& spec, const PlaceholderNames& names, TaskValues& values) {
    constexpr auto languages = name_list("perl", "awk", "gawk", "mawk", "python", "python3", "ruby",
                                         "node", "Rscript", "jq");
    const auto program = std::ranges::find_if(spec.command, [&](std::string_view word) {
        return std::ranges::count(languages, last_name_of(word)) > 0;
    });
    if (!is_list(spec.parameters) || program == spec.command.end() ||
        values.at(1).front().find_first_not_of("0123456789.-+e") == npos)
        return;
    // The program comes first, or after its option. Other words are its arguments.
    const bool follows_option = !program->ends_with("awk") && !program->ends_with("jq");
    for (auto word = program + 1; word != spec.command.end(); ++word) {
        const std::string& before = word[-1];
        const bool is_after_code_option = before.starts_with('-') && before.size() < 7 &&
                                          before.find_last_of("ceE") == before.size() - 1;
        if (word->starts_with('-') || before == "-v" || (follows_option && !is_after_code_option))
            continue;
        for (const Placeholder& found : names.all_in(*word, braces_in_word(*word))) {
            if (found.text != "{}" || !is_code(*word, found.offset)) continue;
            throw Error{ErrorKind::usage,
                        fmt::format("each line of --each would replace the {{}} in the {} code {}",
                                    last_name_of(*program), in_quotes(*word)),
                        "write {{}} to keep the braces, or put {} in quotes to use the line"};
        }
        return;
    }
}

// Returns the variables that the line may assign, or nothing if that cannot be known.
std::optional<std::set<std::string_view>> assigned_names(std::string_view line,
                                                         const ShellSyntax& syntax) {
    std::set<std::string_view> names{syntax.loop_variables.begin(), syntax.loop_variables.end()};
    for (const std::vector<std::string_view>& words : syntax.commands) {
        const auto command = without_assignments(words);
        const std::string_view program = command.empty() ? "" : command.front();
        if (program == "source" || program == "." || program == "eval") return std::nullopt;
        const bool assigns = std::ranges::count(assigning_commands, program) > 0 ||
                             (program == "printf" && std::ranges::count(command, "-v") > 0);
        for (std::string_view word :
             std::span{words}.first(words.size() - (assigns ? 0 : command.size()))) {
            if (word.starts_with('"') || word.starts_with('\'')) word.remove_prefix(1);
            names.insert(leading_name(word));
        }
    }
    // This finds assignments such as `for ((n = 0; n < 3; n++))` and `${n:=1}`.
    bool in_arithmetic = false;
    for (std::size_t at = 1; at < line.size(); ++at) {
        const std::string_view pair = line.substr(at - 1, 2);
        if (pair == "((" || pair == "))") in_arithmetic = pair == "((";
        const std::string_view name = leading_name(line.substr(at));
        if (name.empty()) continue;
        const std::string_view after = line.substr(at + name.size());
        if (pair[0] == '{' ? after.starts_with(":=") || after.starts_with('=')
                           : in_arithmetic && pair[0] != '$')
            names.insert(name);
        at += name.size() - 1;
    }
    return names;
}

// A user who writes `${sample}` instead of `{sample}` would get an empty variable.
void check_shell_variables(const JobSpec& spec, const PlaceholderNames& names,
                           const std::function<std::vector<std::string>()>& environment) {
    const auto index = line_index(spec);
    if (!index || spec.command[*index].find('$') == npos) return;
    const std::string& line = spec.command[*index];
    const ShellSyntax syntax = scan_shell_line(line);
    std::vector<std::string_view> unset;
    for (const std::string_view name : std::span{names.all()}.first(names.parameter_count())) {
        if (std::ranges::count(syntax.variables, name) > 0 &&
            std::ranges::count(set_by_bash, name) == 0)
            unset.push_back(name);
    }
    if (unset.empty()) return;
    const auto assigned = assigned_names(line, syntax);
    if (!assigned) return;
    // The command may set the variable itself, as in `env sample={sample} sh -c LINE`.
    std::vector<std::string> given = environment();
    std::ranges::copy(std::span{spec.command}.first(*index), std::back_inserter(given));
    for (const std::string_view name : unset) {
        if (assigned->contains(name) || find_variable(given, name)) continue;
        throw Error{ErrorKind::usage,
                    fmt::format("${{{}}} is a variable of the shell, and would be empty", name),
                    fmt::format("for the task's value, write {{{}}} without the $", name)};
    }
}

}  // namespace

void check_no_value_is_lost(const JobOptions& options, const TaskRows& rows,
                            const std::function<std::vector<std::string>()>& environment) {
    const JobSpec& spec = options.spec;
    if (!will_be_array(spec)) return;
    const PlaceholderNames names{spec, Place::command};
    check_variables(options, names);
    check_padding(options, names);
    check_shell_variables(spec, names, environment);
    TaskValues values{spec, rows};
    check_program_text(spec, names, values);
    check_values_in_line(spec, [&](Position position) { return values.at(position); });
}

}  // namespace rmgr
