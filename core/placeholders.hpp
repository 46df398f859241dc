// What `{task}`, `{}` and `{COLUMN}` stand for in each task of an array. A job is stored as it was
// written, and is expanded only to run or to be shown.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/job.hpp"

namespace rmgr {

constexpr std::size_t most_parameters = 1000;
constexpr std::string_view value_variable_prefix = "RM_VALUE_";

// Names match whatever their letter case, and a space, a dash and an underscore are alike.
bool same_name(std::string_view one, std::string_view other);
// The columns, then the names of the grid: one for each of a task's values.
std::vector<std::string_view> parameter_names(const Parameters& parameters);
// Rows times grid points, or 0 if there are neither. Throws a usage error past `most_tasks`.
std::int64_t combinations(const Parameters& parameters);
// Throws a usage error unless every task can be expanded.
void check_parameters(const JobSpec& spec);

// From 1, or 0 if there are no rows. Positions run through the grid first, its last name fastest.
std::int64_t row_of(const JobSpec& spec, Position position);
std::vector<std::string> task_values(const JobSpec& spec, Position position,
                                     std::span<const std::string> row);

// Replaces `command`, and appends to `variables` the NAME=VALUE entries that a shell line needs.
// False if the values would make it longer than any command may be; some are then left out.
bool expand_command(const JobSpec& spec, TaskId task, std::span<const std::string> values,
                    std::vector<std::string>& command, std::vector<std::string>& variables);

enum class FileUse : std::uint8_t { input, log };
// The absolute path for `pattern`, where `{id}` and `{name}` work too. A value cannot lead a log
// out of a folder that the pattern names. Without `job` or `values`, their placeholders stay.
std::string expand_file(std::string_view pattern, FileUse use, const JobSpec& spec,
                        std::optional<JobId> job, TaskId task, std::span<const std::string> values);

}  // namespace rmgr
