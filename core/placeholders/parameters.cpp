#include "core/placeholders/parameters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/placeholders/command_expansion.hpp"

namespace rmgr {
namespace {

using Names = std::vector<std::string_view>;

std::string_view axis_name(std::string_view axis) {
    return trim(axis.substr(0, axis.find('=')));
}

std::vector<std::string_view> axis_values(std::string_view axis) {
    return split(axis.substr(axis.find('=') + 1), ',');
}

std::int64_t times_grid(std::int64_t count, const Parameters& parameters) {
    for (const std::string& axis : parameters.grid) {
        if (count <= most_tasks) count *= std::ranges::count(axis, ',') + 1;
    }
    if (count <= most_tasks) return count;
    throw Error{ErrorKind::usage, fmt::format("the array would have at least {} tasks", count),
                fmt::format("the limit is {}", most_tasks)};
}

void check_names(const Parameters& parameters) {
    const Names names = parameter_names(parameters);
    if (names.size() > most_parameters) {
        throw Error{ErrorKind::usage, fmt::format("the array has {} columns", names.size()),
                    fmt::format("the limit is {}", most_parameters)};
    }
    for (auto name = names.begin() + (is_list(parameters) ? 1 : 0); name != names.end(); ++name) {
        if (name->empty() || name->size() > longest_name ||
            name->find_first_of("{}") != std::string_view::npos) {
            throw Error{ErrorKind::usage, fmt::format("{} cannot name a value", in_quotes(*name)),
                        fmt::format("use 1 to {} characters, and no braces", longest_name)};
        }
        if (std::any_of(names.begin(), name, [&](auto other) { return same_name(*name, other); })) {
            throw Error{ErrorKind::usage, fmt::format("{} names two values", in_quotes(*name)),
                        "rename one of them"};
        }
    }
}

void check_axis(std::string_view axis) {
    const std::size_t equals = axis.find('=');
    if (equals == std::string_view::npos || trim(axis.substr(equals + 1)).empty() ||
        axis.substr(0, equals).find(',') != std::string_view::npos ||
        axis.find('\0') != std::string_view::npos) {
        throw Error{ErrorKind::usage, fmt::format("{} is not a name with values", in_quotes(axis)),
                    "write it like --grid rate=0.1,0.01"};
    }
}

}  // namespace

void check_no_list_in_axis(std::string_view axis) {
    int depth = 0;
    bool has_inner_comma = false;
    for (const char letter : axis) {
        if (letter == '[' || letter == '(' || letter == '{') ++depth;
        if (depth > 0 && (letter == ']' || letter == ')' || letter == '}')) --depth;
        has_inner_comma = has_inner_comma || (letter == ',' && depth > 0);
    }
    if (!has_inner_comma || depth > 0) return;
    throw Error{ErrorKind::usage,
                fmt::format("{} has a comma in brackets, but --grid splits at every comma",
                            in_quotes(axis)),
                "put such values on the lines of a file, and use --each or --table"};
}

bool follows_each_task(const JobSpec& spec) {
    return std::ranges::count(spec.rules.dependencies, Condition::after_each,
                              &Dependency::condition) > 0;
}

bool will_be_array(const JobSpec& spec) {
    return spec.array || !spec.parameters.grid.empty() || follows_each_task(spec);
}

bool is_list(const Parameters& parameters) {
    return !parameters.column_names.empty() && parameters.column_names.front().empty();
}

bool same_name(std::string_view one, std::string_view other) {
    const auto plain = [](char letter) {
        if (letter == ' ' || letter == '-') return '_';
        return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    };
    return std::ranges::equal(one, other, {}, plain, plain);
}

Names parameter_names(const Parameters& parameters) {
    Names names{parameters.column_names.begin(), parameters.column_names.end()};
    for (const std::string& axis : parameters.grid) names.push_back(axis_name(axis));
    return names;
}

std::int64_t combinations(const Parameters& parameters) {
    if (parameters.row_count == 0 && parameters.grid.empty()) return 0;
    return times_grid(std::max<std::int64_t>(parameters.row_count, 1), parameters);
}

void check_parameters(const JobSpec& spec) {
    const Parameters& parameters = spec.parameters;
    std::ranges::for_each(parameters.grid, check_axis);
    check_names(parameters);
    const std::int64_t count = combinations(parameters);
    if (parameters.row_count < 0 ||
        (parameters.row_count == 0) != parameters.column_names.empty() ||
        (count > 0 && (!spec.array || spec.numbering().size() != count))) {
        throw Error{ErrorKind::usage, "the array's tasks do not match its rows and grid",
                    "give it one task for each combination"};
    }
    if (spec.shell && spec.command.size() != 3) {
        throw Error{ErrorKind::usage, "a shell job's command is not one line",
                    "give it as bash, -c and the line"};
    }
    if (!spec.array || !spec.shell) return;
    std::vector<std::string> command;
    std::vector<std::string> variables;
    const std::vector<std::string> values(parameter_names(parameters).size());
    expand_command(spec, sole_task, values, command, variables);
}

std::int64_t row_of(const JobSpec& spec, Position position) {
    if (spec.parameters.row_count == 0) return 0;
    return (position - 1) / times_grid(1, spec.parameters) + 1;
}

std::vector<std::string> task_values(const JobSpec& spec, Position position,
                                     std::span<const std::string> row) {
    std::vector<std::string> values{row.begin(), row.end()};
    values.resize(spec.parameters.column_names.size());
    auto stride = static_cast<std::size_t>(times_grid(1, spec.parameters));
    for (const std::string& axis : spec.parameters.grid) {
        const std::vector<std::string_view> choices = axis_values(axis);
        stride /= choices.size();
        values.emplace_back(
            trim(choices[static_cast<std::size_t>(position - 1) / stride % choices.size()]));
    }
    return values;
}

std::vector<std::string> named_values(const JobSpec& spec, std::span<const std::string> values) {
    std::vector<std::string> named;
    for (std::size_t index = 0; const std::string_view name : parameter_names(spec.parameters)) {
        const std::string& value = values[index++];
        if (!spec.dialect || !name.starts_with(tag_column_prefix))
            named.push_back(fmt::format("{}={}", name.empty() ? line_name : name, value));
    }
    return named;
}

std::vector<std::string> tags_of(const JobSpec& spec, std::span<const std::string> values) {
    std::vector<std::string> tags = spec.tags;
    const std::vector<std::string>& columns = spec.parameters.column_names;
    for (std::size_t index = 0; index < std::min(columns.size(), values.size()); ++index) {
        if (spec.dialect && columns[index].starts_with(tag_column_prefix))
            tags.push_back(fmt::format("{}={}", columns[index].substr(tag_column_prefix.size()),
                                       values[index]));
    }
    return tags;
}

JobId serial_at(const JobSpec& spec, JobId job, Position position) {
    return spec.serials && spec.array ? job + position : job;
}

}  // namespace rmgr
