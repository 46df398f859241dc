#include "core/placeholders/placeholder_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/placeholders/foreign_braces.hpp"
#include "core/placeholders/parameters.hpp"
#include "core/placeholders/placeholders.hpp"
#include "core/shell/shell_syntax.hpp"

namespace rmgr {
namespace {

constexpr auto npos = std::string_view::npos;
// A command with more braces holds a document, and the broker must not spend long on it.
constexpr int most_judged_braces = 256;

struct Mistake {
    std::string problem;
    std::string remedy;
};

std::string in_braces(std::span<const std::string_view> names) {
    std::vector<std::string> shown;
    for (const std::string_view name : names)
        shown.push_back(fmt::format("{{{}}}", printable(name)));
    return some_of(shown, 8);
}

class Checker {
public:
    Checker(const JobSpec& spec, Place place)
        : spec_(&spec),
          place_(place),
          names_(spec, place),
          expands_(place == Place::file || will_be_array(spec)) {}

    // Words of one command must come in their order.
    void check(std::string& text, bool is_line) {
        std::string result;
        std::size_t copied = 0;
        foreign_.start_word(text, is_line);
        for (const Brace& brace : is_line ? scan_shell_line(text).braces : braces_in_word(text)) {
            const std::size_t close = text.find_first_of("{}", brace.offset + 1);
            if (close == npos || text[close] == '{') continue;
            const bool doubled = brace.offset > 0 && text[brace.offset - 1] == '{' &&
                                 text.compare(close, 2, "}}") == 0;
            const Braced braced{
                brace.offset - (doubled ? 1 : 0), close + (doubled ? 2 : 1),
                std::string_view{text}.substr(brace.offset + 1, close - brace.offset - 1),
                brace.quoting};
            const auto mistake = judge(text, braced, doubled, is_line);
            if (!mistake) continue;
            if (!doubled) {
                throw Error{ErrorKind::usage, mistake->problem,
                            fmt::format("{} (for the text itself, write {{{{{}}}}})",
                                        mistake->remedy, printable(braced.name))};
            }
            result.append(text, copied, braced.start - copied);
            result += fmt::format("{{{}}}", braced.name);
            copied = braced.end;
        }
        check_argument_list(text, is_line);
        foreign_.end_word();
        if (copied > 0) text = result + text.substr(copied);
    }

private:
    std::optional<Mistake> judge(std::string_view text, const Braced& braced, bool doubled,
                                 bool is_line) {
        const std::string written = fmt::format("{{{}}}", braced.name);
        const std::string shown = printable(written);
        if (expands_ && names_.at(written)) {
            return doubled ? std::nullopt : judge_known(text, braced, shown, is_line);
        }
        if (++foreign_count_ > most_judged_braces) return std::nullopt;
        const auto [name, part] = split_part(braced.name);
        const auto known = std::span{names_.all()};
        const auto meant = expands_ ? nearest(name, known) : std::nullopt;
        const bool is_near = meant && !meant->empty() && *meant != "#";
        if (place_ == Place::command && foreign_.owns(braced, is_near)) return std::nullopt;
        if (name.empty()) {
            // Only `{}` can be an empty object of JSON or of some language.
            if (braced.name.empty() && place_ == Place::command &&
                !foreign_.is_file_name(braced, expands_))
                return std::nullopt;
            return Mistake{
                shown + " stands for a line of --each, and this job has none",
                expands_ && will_be_array(*spec_) ? "use " + in_braces(known) : "add --each FILE"};
        }
        if (!expands_) {
            if (!same_name(braced.name, "task") && braced.name != "#") return std::nullopt;
            return Mistake{shown + " is a task's number, and this job is not an array",
                           "add --array, --each, --table or --grid"};
        }
        if (is_form_of_parallel(braced.name)) {
            return Mistake{shown + " is a form of GNU parallel that rmgr does not support",
                           remedy_for_parallel(braced.name)};
        }
        if (const std::string_view start = name.substr(0, name.find_first_of(":%#"));
            !start.empty() && start != name && names_.at(fmt::format("{{{}}}", start))) {
            return Mistake{
                shown + " has a format or a pattern, which a placeholder cannot have",
                fmt::format("start a --shell line with v={{{}}}; and use printf or bash's "
                            "own ${{v%.txt}} or the like",
                            printable(start))};
        }
        if (!looks_like_name(name, is_near)) return std::nullopt;
        std::string remedy = is_near ? fmt::format("did you mean {{{}}}", printable(*meant))
                                     : "use " + in_braces(known);
        if (is_near) remedy += '?';
        if (names_.parameter_count() == 0 && follows_each_task(*spec_))
            remedy += "; --after-each found no such column in the first parent";
        return Mistake{shown + " is not a placeholder of this job", remedy};
    }

    [[nodiscard]] std::optional<Mistake> judge_known(std::string_view text, const Braced& braced,
                                                     const std::string& shown, bool is_line) const {
        if (is_line && spec_->shell) check_not_in_range(text, braced, shown);
        const bool is_literal = !is_line || braced.quoting == Quoting::single_quotes;
        if (place_ != Place::command || !is_literal || braced.name.empty() ||
            !opens_body_or_key(text.substr(0, braced.start)))
            return std::nullopt;
        return Mistake{shown + " is a placeholder of this job, but here it looks like code",
                       fmt::format("for its value in braces, write {{ {} }}", shown)};
    }

    static std::string remedy_for_parallel(std::string_view name) {
        if (name == "%") return "--gpus and --use give each running task a resource of its own";
        if (name.find_first_of("-0123456789") == 0 && name.front() != '0')
            return "name the values with --table or --grid, and write {NAME}";
        return "use {.}, {/}, {//}, {/.} or {#}, or start a --shell line with v={}; and use bash's "
               "own ${v%%.*} or the like";
    }

    // Bash expands a range before the variable that holds the value.
    static void check_not_in_range(std::string_view text, const Braced& braced,
                                   const std::string& shown) {
        const std::string_view before = text.substr(0, braced.start);
        const std::string_view after = text.substr(braced.end);
        if (braced.quoting == Quoting::bare &&
            ((before.ends_with("..") && (after.starts_with('}') || after.starts_with(".."))) ||
             (before.ends_with('{') && after.starts_with("..")))) {
            throw Error{ErrorKind::usage, shown + " cannot be used inside a range such as {1..9}",
                        fmt::format("write $(seq 1 {}) or the like", shown)};
        }
    }

    void check_argument_list(std::string_view text, bool is_line) {
        const auto is_separator = [](std::string_view word) {
            return std::ranges::count(name_list(":::", "::::", ":::+", "::::+"), word) > 0;
        };
        if (text.find(":::") == npos || place_ == Place::file || foreign_.runs_parallel()) return;
        bool found = is_separator(text);
        if (is_line) {
            for (const auto& words : scan_shell_line(text).commands)
                found =
                    found || (words.front() != "echo" && std::ranges::any_of(words, is_separator));
        }
        if (!found) return;
        throw Error{ErrorKind::usage, "::: is a form of GNU parallel that rmgr does not support",
                    "give the values with --each FILE or --grid NAME=A,B; for the text itself, put "
                    "it in quotes in a --shell line"};
    }

    const JobSpec* spec_;
    Place place_;
    PlaceholderNames names_;
    bool expands_;
    ForeignBraces foreign_;
    int foreign_count_ = 0;
};

// The line of --each comes after the command, where a shell line has to ask for it.
bool gets_appended_line(const JobSpec& spec) {
    const auto index = line_index(spec);
    if (!index) return true;
    const ShellSyntax syntax = scan_shell_line(spec.command[*index]);
    const bool is_name = !spec.shell && *index + 1 == spec.command.size();
    return is_name ? syntax.uses_name : syntax.uses_arguments;
}

bool uses_task_number(const JobSpec& spec) {
    return std::ranges::any_of(spec.command, [](const std::string& word) {
        return lower_case(word).find("{task}") != npos || word.find("{#}") != npos ||
               word.find("{task:") != npos || word.find("RM_TASK_ID") != npos;
    });
}

void check_values_are_used(const JobSpec& spec) {
    const std::vector<std::string_view> names = parameter_names(spec.parameters);
    // A task that has its number can find its own data.
    if (names.empty() || uses_task_number(spec)) return;
    if (is_list(spec.parameters) && !used_parameters(spec, false).front()) {
        throw Error{ErrorKind::usage, "the shell line does not use the lines of --each",
                    "add {} where the line should go, as in --shell 'gzip -k {}'"};
    }
    // The step after another may need the parent's values only to name its logs.
    std::vector<bool> used = used_parameters(spec, follows_each_task(spec));
    // Beside values that are used, a name of the grid may be for repeats, or for a later step.
    if (!spec.parameters.column_names.empty()) used.resize(spec.parameters.column_names.size());
    if (std::ranges::count(used, true) > 0) return;
    throw Error{ErrorKind::usage,
                fmt::format("the command {} {}", used.size() > 1 ? "uses none of" : "does not use",
                            in_braces(std::span{names}.first(used.size()))),
                "add it where the value should go; for tasks that differ only in their number, "
                "use --array"};
}

}  // namespace

std::vector<bool> used_parameters(const JobSpec& spec, bool in_logs) {
    const PlaceholderNames names{spec, Place::command};
    std::vector<bool> used(names.parameter_count());
    const auto mark = [&](std::string_view text, bool is_line = false) {
        for (const Placeholder& found :
             names.all_in(text, is_line ? scan_shell_line(text).braces : braces_in_word(text))) {
            if (!found.doubled && found.index < used.size()) used[found.index] = true;
        }
    };
    std::size_t words = spec.command.size();
    const auto line = line_index(spec);
    if (line) {
        const ShellSyntax syntax = scan_shell_line(spec.command[*line]);
        if (!syntax.uses_name && !syntax.uses_arguments) words = *line + 1;
    }
    for (std::size_t index = 0; index < words; ++index) mark(spec.command[index], index == line);
    if (spec.input) mark(*spec.input);
    for (const std::string& path : spec.send) mark(path);
    if (is_list(spec.parameters) && gets_appended_line(spec)) used.front() = true;
    if (!in_logs) return used;
    for (const std::string& path : spec.fetch) mark(path);
    for (const auto* log : {&spec.output, &spec.error}) mark(log->value_or(""));
    return used;
}

void check_command_placeholders(JobSpec& spec) {
    if (spec.dialect) return;
    const auto line = line_index(spec);
    Checker checker{spec, Place::command};
    for (std::size_t index = 0; index < spec.command.size(); ++index)
        checker.check(spec.command[index], index == line);
    check_values_are_used(spec);
}

void check_file_placeholders(JobSpec& spec) {
    const auto check = [&](std::string& path) { Checker{spec, Place::file}.check(path, false); };
    for (auto* path : {&spec.input, &spec.output, &spec.error}) {
        if (*path) check(**path);
    }
    std::ranges::for_each(spec.send, check);
    std::ranges::for_each(spec.fetch, check);
}

}  // namespace rmgr
