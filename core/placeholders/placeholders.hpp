// Finds placeholders such as `{task}`, `{}` and `{COLUMN}` in a text. A job is stored as it was
// written, and is expanded only to run or to be shown.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/job/job.hpp"
#include "core/shell/shell_syntax.hpp"

namespace rmgr {

// `{#}` stands for the position of a task in its array.
constexpr std::string_view position_name = "#";
Position position_of(const JobSpec& spec, TaskId task);

// GNU parallel's parts of a path, by what follows the name: `{.}`, `{/}`, `{//}` and `{/.}`.
enum class Part : std::uint8_t { whole, stem, base, folder, base_stem };
std::pair<std::string_view, Part> split_part(std::string_view name);
std::string part_of(std::string_view value, Part part);

struct Placeholder {
    std::size_t offset = 0;
    std::string_view text;  // as written
    std::size_t index = 0;  // of its name
    Part part = Part::whole;
    bool doubled = false;  // It stands for its own text, with one pair of braces less.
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
// The opening braces of an argument, which no shell reads.
std::vector<Brace> braces_in_word(std::string_view word);

// The word of the command that a shell reads: the line of --shell, or that of `sh -c LINE`.
std::optional<std::size_t> line_index(const JobSpec& spec);

// Returns `text` with the result of `replacement` in place of each placeholder.
std::string substitute(std::string_view text, const std::vector<Brace>& braces,
                       const PlaceholderNames& names,
                       const std::function<std::string(const Placeholder&)>& replacement);

// These return what expands to `text` itself, in a word of the command or in the name of a file.
std::string literal_word(std::string_view text, const JobSpec& spec);
std::string literal_path(std::string_view text, const JobSpec& spec);

}  // namespace rmgr
