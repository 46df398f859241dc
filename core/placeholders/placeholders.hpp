// What `{task}`, `{}` and `{COLUMN}` stand for in each task of an array. A job is stored as it was
// written, and is expanded only to run or to be shown.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/job/job.hpp"
#include "core/shell/shell_line.hpp"

namespace rmgr {

constexpr std::size_t most_parameters = 1000;
constexpr std::string_view value_variable_prefix = "RM_VALUE_";
// A column whose name starts so gives each task a tag.
constexpr std::string_view tag_column_prefix = "tag.";
// What the one column of --each is called where it needs a name.
constexpr std::string_view line_name = "line";

// GNU parallel's parts of a path, by what follows the name: `{.}`, `{/}`, `{//}` and `{/.}`.
enum class Part : std::uint8_t { whole, stem, base, folder, base_stem };
std::pair<std::string_view, Part> split_part(std::string_view name);
std::string_view base_name(std::string_view path);

struct Placeholder {
    std::size_t offset = 0;
    std::string_view text;  // as written
    std::size_t index = 0;  // of its name
    Part part = Part::whole;
    bool doubled = false;  // stands for itself, less one pair of braces
    std::size_t width = 0;
    Quoting quoting = Quoting::bare;
};

enum class Place : std::uint8_t { command, file };

// The names that a job's command, or the names of its files, can use. It refers to `spec`.
class PlaceholderNames {
public:
    PlaceholderNames(const JobSpec& spec, Place place);

    // The job's parameters come first.
    [[nodiscard]] const std::vector<std::string_view>& all() const { return names_; }
    [[nodiscard]] std::size_t parameter_count() const { return parameter_count_; }
    // The placeholder that `text` starts with. Of two equal names, the first counts.
    [[nodiscard]] std::optional<Placeholder> at(std::string_view text) const;
    [[nodiscard]] std::vector<Placeholder> all_in(std::string_view text,
                                                  const std::vector<Brace>& braces) const;

private:
    std::vector<std::string_view> names_;
    std::size_t parameter_count_;
    Place place_;
    bool has_parts_;
};
// Those of an argument, which no shell reads.
std::vector<Brace> braces_in_word(std::string_view word);

// The word of the command that a shell reads: the line of --shell, or that of `sh -c LINE`.
std::optional<std::size_t> line_index(const JobSpec& spec);

bool follows_each_task(const JobSpec& spec);
// With --after-each alone, the broker makes it one.
bool will_be_array(const JobSpec& spec);
// Whether the values are the lines of --each.
bool is_list(const Parameters& parameters);

// Names match whatever their letter case, and a space, a dash and an underscore are alike.
bool same_name(std::string_view one, std::string_view other);
// The columns, then the names of the grid: one for each of a task's values.
std::vector<std::string_view> parameter_names(const Parameters& parameters);
// Rows times grid points, or 0 if there are neither. Throws a usage error past `most_tasks`.
std::int64_t combinations(const Parameters& parameters);
// Throws a usage error unless every task can be expanded.
void check_parameters(const JobSpec& spec);
// Throws a usage error if a value cannot be kept as text at its place in the line of `sh -c LINE`.
void check_values_in_line(const JobSpec& spec,
                          const std::function<std::vector<std::string>(Position)>& values_at);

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
