#include "cmd/cli/submit/arrays.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <unordered_map>

#include "core/job/placeholders.hpp"
#include "core/text.hpp"

namespace rmgr::cli {
namespace {

// Past this, comparing the names of the logs would take too long.
constexpr std::int64_t most_compared_logs = 1'000'000;

void check_log_differs(const std::string& pattern, const JobSpec& spec, const Rows& rows,
                       const LogCheck& check) {
    TaskValues values{spec, rows};
    const auto log = [&](TaskId task, const std::vector<std::string>& own) {
        return expand_file(pattern, FileUse::log, spec, std::nullopt, task, own);
    };
    const std::vector<std::string> first = values.at(1);
    if (log(1, first) != log(2, first) || check.is_shareable(log(1, first))) return;
    const std::string hint = "put {task} in its name, or leave the option out for a log a task";
    const std::int64_t count = combinations(spec.parameters);
    const auto cannot_tell = [&] {
        return Error{ErrorKind::usage,
                     fmt::format("the tasks would overwrite each other in {}", in_quotes(pattern)),
                     hint};
    };
    if (count == 0 || count > most_compared_logs) throw cannot_tell();
    const std::size_t bytes_a_task = pattern.size() + join(spec.parameters.grid, " ").size();
    std::size_t bytes = 0;
    std::unordered_map<std::string, Position> writers;
    for (Position position = 1; position <= count; ++position) {
        const auto [writer, is_new] = writers.emplace(log(1, values.at(position)), position);
        bytes += bytes_a_task + writer->first.size();
        if (bytes > check.most_bytes) throw cannot_tell();
        if (is_new) continue;
        throw Error{ErrorKind::usage,
                    fmt::format("tasks {} and {} would overwrite each other in {}", writer->second,
                                position, in_quotes(writer->first)),
                    hint};
    }
}

// What stands in single braces, other than after a `$`.
void collect_braced(std::string_view text, std::set<std::string_view>& found) {
    for (std::size_t at = text.find('{'); at < text.size(); at = text.find('{', at + 1)) {
        const std::size_t end = text.find_first_of("{}", at + 1);
        if (end == std::string_view::npos || text[end] == '{') continue;
        const char before = at > 0 ? text[at - 1] : ' ';
        const bool doubled = before == '{' && text.substr(end).starts_with("}}");
        if (before != '$' && !doubled) found.insert(text.substr(at + 1, end - at - 1));
    }
}

// The same in the name of a file, less what only such a name fills in, like `{id}` and `{task:4}`.
void collect_braced_in_file(std::string_view pattern, const JobSpec& spec,
                            std::set<std::string_view>& found) {
    std::set<std::string_view> words;
    collect_braced(pattern, words);
    for (const std::string_view word : words) {
        const std::string braced = fmt::format("{{{}}}", word);
        if (expand_file(braced, FileUse::log, spec, 1, 1, {}, {.node = "any"}).ends_with(braced))
            found.insert(word);
    }
}

// Unlike the braces of a regular expression, of JSON or of awk.
bool looks_like_name(std::string_view word) {
    const auto is_letter = [](unsigned char byte) { return std::isalpha(byte) != 0; };
    const auto fits = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; };
    return std::ranges::any_of(word, is_letter) && std::ranges::all_of(word, fits) &&
           std::ranges::count(name_list("print", "next", "exit"), word) == 0;
}

std::string as_placeholders(const std::vector<std::string_view>& names) {
    constexpr std::size_t most_shown = 8;
    std::string text;
    for (std::size_t index = 0; index < std::min(names.size(), most_shown); ++index) {
        text += fmt::format("{}{{{}}}", index > 0 ? ", " : "", printable(names[index]));
    }
    return names.size() > most_shown ? text + ", ..." : text;
}

// `seed=1-8` is one value, though --array would take it for eight.
std::vector<std::string> range_warnings(const std::vector<std::string>& grid) {
    std::vector<std::string> warnings;
    for (const std::string_view axis : grid) {
        const std::string_view name = axis.substr(0, axis.find('='));
        const std::string_view value = axis.substr(axis.find('=') + 1);
        const auto first = parse_integer(value.substr(0, value.find_first_of("-.")));
        const auto last = parse_integer(value.substr(value.find_last_of("-.") + 1));
        if (!first || !last || *first >= *last) continue;
        if (value != fmt::format("{}-{}", *first, *last) &&
            value != fmt::format("{}..{}", *first, *last))
            continue;
        warnings.push_back(
            fmt::format("{0} is one value; for each number, write --grid {1}=$(seq -s, {2} {3})",
                        in_quotes(value), printable(name), *first, *last));
    }
    return warnings;
}

}  // namespace

bool will_be_array(const JobSpec& spec) {
    return spec.array || !spec.parameters.grid.empty() ||
           std::ranges::count(spec.rules.dependencies, Condition::after_each,
                              &Dependency::condition) > 0;
}

Rows make_array(JobSpec& spec, const std::optional<RowFile>& source) {
    Rows rows;
    if (source) {
        const TextFile file = TextFile::read(source->path, spec.cwd);
        rows = source->is_table ? read_table(file) : read_list(file);
        spec.parameters.column_names = rows.column_names;
        spec.parameters.row_count = rows.count;
    }
    if (const std::int64_t count = combinations(spec.parameters); count > 0) {
        spec.array = Numbering{count}.text();
    }
    if (spec.rules.max_running && !will_be_array(spec)) {
        throw Error{ErrorKind::usage,
                    "--max-running limits the tasks of an array, and this is one job",
                    "to limit separate jobs, give each --use with a counted resource"};
    }
    check_parameters(spec);
    return rows;
}

void check_logs_differ(const JobSpec& spec, const Rows& rows, const LogCheck& check) {
    if (!will_be_array(spec) || (spec.array && spec.numbering().size() == 1)) return;
    for (const auto& pattern : {spec.output, spec.error}) {
        if (pattern) check_log_differs(*pattern, spec, rows, check);
    }
}

void check_logs_of_jobs_differ(const JobSpec& defaults, const LogCheck& check) {
    JobSpec other = defaults;
    other.name += "other";
    for (const auto& pattern : {defaults.output, defaults.error}) {
        if (!pattern) continue;
        const std::string log = expand_file(*pattern, FileUse::log, defaults, 1, sole_task, {});
        if (log != expand_file(*pattern, FileUse::log, other, 2, sole_task, {}) ||
            check.is_shareable(log)) {
            continue;
        }
        throw Error{ErrorKind::usage,
                    fmt::format("the jobs would overwrite each other in {}", in_quotes(*pattern)),
                    "put {id} in its name, or leave the option out for a log a job"};
    }
}

std::set<std::string_view> braced_words(const JobSpec& spec, bool in_files) {
    std::set<std::string_view> found;
    for (const std::string& word : spec.command) collect_braced(word, found);
    if (spec.input) collect_braced(*spec.input, found);
    if (!in_files) return found;
    for (const auto* log : {&spec.output, &spec.error}) {
        if (*log) collect_braced(**log, found);
    }
    for (const auto* paths : {&spec.send, &spec.fetch}) {
        for (const std::string& path : *paths) collect_braced(path, found);
    }
    return found;
}

std::vector<std::string> placeholder_warnings(const JobSpec& spec, const Rows& rows) {
    if (!will_be_array(spec)) return {};
    std::set<std::string_view> written;
    for (const std::string& word : spec.command) collect_braced(word, written);
    if (spec.input) collect_braced_in_file(*spec.input, spec, written);

    const std::vector<std::string_view> names = parameter_names(spec.parameters);
    std::vector<std::string_view> known = names;
    known.emplace_back("task");
    const auto is_among = [](const auto& list, std::string_view name) {
        return std::ranges::any_of(list, [&](auto other) { return same_name(name, other); });
    };
    const bool is_list = !names.empty() && names.front().empty();
    // The line of --each is an argument anyway, but a shell line has to ask for it.
    const bool uses_any =
        std::ranges::any_of(names, [&](auto name) { return is_among(written, name); }) ||
        (is_list && (!spec.shell || spec.command.back().find("$1") != std::string::npos));

    std::vector<std::string> warnings = range_warnings(spec.parameters.grid);
    if (!uses_any && (!names.empty() || written.contains(""))) {
        warnings.push_back(names.empty()
                               ? "{} stays as it is without --each; a task's number is {task}"
                               : "the command uses none of " + as_placeholders(names));
    }
    for (const auto* log : {&spec.output, &spec.error}) {
        if (*log) collect_braced_in_file(**log, spec, written);
    }
    for (const std::string_view word : written) {
        if (is_among(known, word)) continue;
        const std::string stays = fmt::format("{{{}}} stays as it is; ", printable(word));
        if (const auto meant = nearest(word, known); meant && !meant->empty()) {
            warnings.push_back(stays + fmt::format("did you mean {{{}}}?", printable(*meant)));
        } else if (uses_any && !is_list && looks_like_name(word)) {
            warnings.push_back(stays + "the names are " + as_placeholders(names));
        } else if (names.empty() && looks_like_name(word) &&
                   std::ranges::count(spec.rules.dependencies, Condition::after_each,
                                      &Dependency::condition) > 0) {
            warnings.push_back(
                stays +
                "--after-each found no such column. It takes them from the first parent, for a job "
                "with no array option; give this one a --table or --grid");
        }
    }
    for (const auto& [column, doubt] : rows.doubts) {
        if (is_list || is_among(written, column)) warnings.push_back(doubt);
    }
    return warnings;
}

}  // namespace rmgr::cli
