// The values of an array's tasks: the rows of its table, combined with the points of its grid.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/job/job.hpp"

namespace rmgr {

constexpr std::size_t most_parameters = 1000;
constexpr std::string_view value_variable_prefix = "RM_VALUE_";
// A column whose name starts so gives each task a tag.
constexpr std::string_view tag_column_prefix = "tag.";
// What the one column of --each is called where it needs a name.
constexpr std::string_view line_name = "line";

bool follows_each_task(const JobSpec& spec);
// This includes a job with only --after-each, which the broker makes an array.
bool will_be_array(const JobSpec& spec);
// Whether the values are the lines of --each.
bool is_list(const Parameters& parameters);

// Names match whatever their letter case, and a space, a dash and an underscore are alike.
bool same_name(std::string_view one, std::string_view other);
// The columns, then the names of the grid: one for each of a task's values.
std::vector<std::string_view> parameter_names(const Parameters& parameters);
// Returns rows times grid points, or 0 if there are neither. Throws a usage error above
// `most_tasks`.
std::int64_t combinations(const Parameters& parameters);
// Throws a usage error unless every task can be expanded.
void check_parameters(const JobSpec& spec);

// Rows count from 1; the result is 0 if there are none. Positions run through the grid first, its
// last name fastest.
std::int64_t row_of(const JobSpec& spec, Position position);
std::vector<std::string> task_values(const JobSpec& spec, Position position,
                                     std::span<const std::string> row);

// Both return NAME=VALUE entries. The first leaves out the columns that are tags.
std::vector<std::string> named_values(const JobSpec& spec, std::span<const std::string> values);
std::vector<std::string> tags_of(const JobSpec& spec, std::span<const std::string> values);
// The id that stands for a task: the job's own, unless it has `serials`.
JobId serial_at(const JobSpec& spec, JobId job, Position position);

// Throws if a comma of this --grid lies in brackets, where it would cut a value in two.
void check_no_list_in_axis(std::string_view axis);

}  // namespace rmgr
