// What `{task}`, `{}` and `{COLUMN}` stand for in each task of an array. A job is stored as it was
// written, and is expanded only to run or to be shown.
#pragma once

#include <cstdint>
#include <optional>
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

// Both as NAME=VALUE. What is a tag is not among the first.
std::vector<std::string> named_values(const JobSpec& spec, std::span<const std::string> values);
std::vector<std::string> tags_of(const JobSpec& spec, std::span<const std::string> values);
// The id that stands for a task: the job's own, unless it has `serials`.
JobId serial_at(const JobSpec& spec, JobId job, Position position);

// Replaces `command`, and appends to `variables` the NAME=VALUE entries that a shell line needs.
// False if the values would make it longer than any command may be; some are then left out.
bool expand_command(const JobSpec& spec, TaskId task, std::span<const std::string> values,
                    std::vector<std::string>& command, std::vector<std::string>& variables);

enum class FileUse : std::uint8_t { input, log };
struct Run {
    std::optional<std::string> node;
    std::int64_t attempt = 1;
};
// The absolute path for `pattern`, where `{id}`, `{name}`, `{serial}`, `{node}` and `{restarts}`
// work too, and `{task:4}` pads with zeros. A value cannot lead a log out of a folder that the
// pattern names. Without `job`, `values` or a node, their placeholders stay.
std::string expand_file(std::string_view pattern, FileUse use, const JobSpec& spec,
                        std::optional<JobId> job, TaskId task, std::span<const std::string> values,
                        const Run& run = {});

// What expands to `text` itself, in a word of the command or in the name of a file.
std::string literal_word(std::string_view text, const JobSpec& spec);
std::string literal_path(std::string_view text, const JobSpec& spec);

}  // namespace rmgr
