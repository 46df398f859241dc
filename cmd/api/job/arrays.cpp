#include "cmd/api/job/arrays.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "core/base/text.hpp"
#include "core/placeholders/file_expansion.hpp"
#include "core/placeholders/parameters.hpp"
#include "core/placeholders/placeholder_checks.hpp"

namespace rmgr {
namespace {

// With more tasks than this, comparing the names of their logs would take too long.
constexpr std::int64_t most_compared_logs = 1'000'000;

void check_log_differs(const std::string& pattern, const JobSpec& spec, const TaskRows& rows,
                       const LogCheck& check) {
    TaskValues values{spec, rows};
    const auto log = [&](TaskId task, const std::vector<std::string>& own) {
        return expand_file(pattern, FileUse::log, spec, std::nullopt, task, own);
    };
    const std::vector<std::string> first = values.at(1);
    const Numbering numbering = spec.array ? spec.numbering() : Numbering{2};
    const std::string first_log = log(numbering.number_at(1), first);
    if (first_log != log(numbering.number_at(2), first) || check.is_shareable(first_log)) return;
    const std::string hint =
        "put {task} in its name, or omit the option to get one log for each task";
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
                    fmt::format("tasks {} and {} would overwrite each other in {}",
                                numbering.number_at(writer->second), numbering.number_at(position),
                                in_quotes(writer->first)),
                    hint};
    }
}

// A grid would read `seed=1-8` or `seed=$(seq 8)` as one value, although the user means eight.
void check_values_are_apart(const std::vector<std::string>& grid) {
    for (const std::string_view axis : grid) {
        const std::string_view name = axis.substr(0, axis.find('='));
        const std::string_view value = axis.substr(axis.find('=') + 1);
        if (trim(value).find('\n') != std::string_view::npos &&
            value.find(',') == std::string_view::npos) {
            throw Error{ErrorKind::usage,
                        fmt::format("the lines of --grid {} would be one value", printable(name)),
                        fmt::format("put commas between the values, as in --grid {}=$(seq -s, 3) "
                                    "or with paste -sd,",
                                    printable(name))};
        }
        const auto first = parse_integer(value.substr(0, value.find_first_of("-.")));
        const auto last = parse_integer(value.substr(value.find_last_of("-.") + 1));
        if (!first || !last || *first >= *last) continue;
        if (value != fmt::format("{}-{}", *first, *last) &&
            value != fmt::format("{}..{}", *first, *last))
            continue;
        throw Error{ErrorKind::usage,
                    fmt::format("a grid has no ranges, so {} would be one value", in_quotes(value)),
                    fmt::format("for each number, write --grid {}=$(seq -s, {} {})",
                                printable(name), *first, *last)};
    }
}

TaskRows read_rows(const RowFiles& source, const std::string& cwd) {
    TaskRows rows;
    for (const std::string& path : source.paths) {
        const TextFile file = TextFile::read(path, cwd);
        rows.append(source.is_table ? read_table(file) : read_list(file), file);
    }
    return rows;
}

}  // namespace

TaskRows make_array(JobSpec& spec, const std::optional<RowFiles>& source) {
    TaskRows rows;
    if (source) {
        rows = read_rows(*source, spec.cwd);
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
    check_values_are_apart(spec.parameters.grid);
    return rows;
}

void check_logs_differ(const JobSpec& spec, const TaskRows& rows, const LogCheck& check) {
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
                    "put {id} in its name, or omit the option to get one log for each job"};
    }
}

std::vector<std::string> placeholder_warnings(const JobSpec& spec, const TaskRows& rows) {
    if (combinations(spec.parameters) == 0) return {};
    const std::vector<std::string_view> names = parameter_names(spec.parameters);
    const std::vector<bool> used = used_parameters(spec, true);
    std::vector<std::string> warnings;
    for (std::size_t index = 0; index < names.size(); ++index) {
        // An unused column is normal, but an unused grid name multiplies the tasks for nothing.
        if (!used[index] && (names[index].empty() || index >= rows.column_names.size()))
            warnings.push_back(
                fmt::format("the command does not use {{{}}}", printable(names[index])));
        const auto warning = rows.warnings.find(std::string{names[index]});
        if (used[index] && warning != rows.warnings.end()) warnings.push_back(warning->second);
    }
    return warnings;
}

}  // namespace rmgr
