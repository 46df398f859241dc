#include "core/placeholders/placeholders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/base/location.hpp"
#include "core/base/text.hpp"
#include "core/placeholders/parameters.hpp"
#include "core/shell/shell_line.hpp"

namespace rmgr {
namespace {

constexpr auto names_in_paths = name_list("id", "task", "name", "serial", "node", "restarts");
constexpr std::int64_t widest_number = 20;
// These are in the order of `Part`.
constexpr auto part_marks = name_list("", ".", "/", "//", "/.");

std::string_view without_extension(std::string_view path) {
    const std::size_t dot = path.find_last_of("./");
    return dot != std::string_view::npos && path[dot] == '.' ? path.substr(0, dot) : path;
}

// The result is that of dirname(1).
std::string_view folder_of(std::string_view path) {
    const auto without_slashes = [](std::string_view text) {
        return text.substr(0, text.find_last_not_of('/') + 1);
    };
    const std::string_view name = without_slashes(path);
    const std::string_view folder = without_slashes(name.substr(0, name.rfind('/') + 1));
    if (!folder.empty()) return folder;
    return path.starts_with('/') ? "/" : ".";
}

// Only our own numbers can be padded.
std::size_t take_width(std::string_view& name) {
    const std::size_t colon = name.find(':');
    if (colon == std::string_view::npos ||
        std::ranges::count(name_list("id", "task", "serial", "restarts"), name.substr(0, colon)) ==
            0)
        return 0;
    const auto width = parse_integer(name.substr(colon + 1));
    if (width < 1 || width > widest_number) return 0;
    name = name.substr(0, colon);
    return static_cast<std::size_t>(*width);
}

std::string with_braces_doubled(std::string_view text, const PlaceholderNames& names) {
    std::vector<Brace> braces = braces_in_word(text);
    std::erase_if(braces,
                  [&](const Brace& brace) { return text.substr(brace.offset).starts_with("{{"); });
    return substitute(text, braces, names, [](const Placeholder& placeholder) {
        return fmt::format("{{{}}}", placeholder.text);
    });
}

}  // namespace

Position position_of(const JobSpec& spec, TaskId task) {
    return spec.numbering().position_of(task).value_or(task);
}

std::string part_of(std::string_view value, Part part) {
    if (part == Part::folder) value = folder_of(value);
    if (part == Part::base || part == Part::base_stem) value = last_name_of(value);
    if (part == Part::stem || part == Part::base_stem) value = without_extension(value);
    return std::string{value};
}

std::pair<std::string_view, Part> split_part(std::string_view name) {
    for (const Part part : {Part::base_stem, Part::folder, Part::base, Part::stem}) {
        const std::string_view mark = part_marks.at(static_cast<std::size_t>(part));
        if (name.ends_with(mark)) return {name.substr(0, name.size() - mark.size()), part};
    }
    return {name, Part::whole};
}

// The jobs of other systems have only the names that their translation uses.
PlaceholderNames::PlaceholderNames(const JobSpec& spec, Place place)
    : names_(parameter_names(spec.parameters)),
      parameter_count_(names_.size()),
      place_(place),
      has_parts_(!spec.dialect) {
    if (place == Place::file) {
        names_.insert(names_.end(), names_in_paths.begin(), names_in_paths.end());
    } else {
        names_.emplace_back("task");
    }
    if (has_parts_) names_.push_back(position_name);
}

std::optional<Placeholder> PlaceholderNames::at(std::string_view text) const {
    const std::size_t close = text.substr(0, longest_name + 5).find('}');
    if (close == std::string_view::npos) return std::nullopt;
    const bool doubled = text.starts_with("{{") && text.substr(close).starts_with("}}");
    Placeholder found{.text = text.substr(0, close + (doubled ? 2 : 1)), .doubled = doubled};
    std::string_view name = text.substr(0, close).substr(doubled ? 2 : 1);
    if (place_ == Place::file || (has_parts_ && name.starts_with("task:")))
        found.width = take_width(name);
    const auto find = [&] {
        found.index = static_cast<std::size_t>(
            std::ranges::find_if(names_, [&](auto one) { return same_name(one, name); }) -
            names_.begin());
        return found.index;
    };
    if (find() < parameter_count_ && found.width > 0 && place_ == Place::command)
        return std::nullopt;
    if (found.index < names_.size()) return found;
    std::tie(name, found.part) = split_part(name);
    if (has_parts_ && found.part != Part::whole && find() < parameter_count_) return found;
    return std::nullopt;
}

std::vector<Placeholder> PlaceholderNames::all_in(std::string_view text,
                                                  const std::vector<Brace>& braces) const {
    std::vector<Placeholder> all;
    for (const Brace& brace : braces) {
        if (!all.empty() && brace.offset < all.back().offset + all.back().text.size()) continue;
        auto found = at(text.substr(brace.offset));
        if (!found) continue;
        found->offset = brace.offset;
        found->quoting = brace.quoting;
        all.push_back(*found);
    }
    return all;
}

std::vector<Brace> braces_in_word(std::string_view word) {
    std::vector<Brace> braces;
    for (std::size_t at = word.find('{'); at < word.size(); at = word.find('{', at + 1)) {
        if (at == 0 || word[at - 1] != '$') braces.push_back({at});
    }
    return braces;
}

std::optional<std::size_t> line_index(const JobSpec& spec) {
    if (spec.shell) return spec.command.size() - 1;
    return spec.dialect ? std::nullopt : shell_line_index(spec.command);
}

std::string substitute(std::string_view text, const std::vector<Brace>& braces,
                       const PlaceholderNames& names,
                       const std::function<std::string(const Placeholder&)>& replacement) {
    std::string result;
    std::size_t copied = 0;
    for (const Placeholder& found : names.all_in(text, braces)) {
        result += text.substr(copied, found.offset - copied);
        if (found.doubled) {
            result += found.text.substr(1, found.text.size() - 2);
        } else {
            result += replacement(found);
        }
        copied = found.offset + found.text.size();
    }
    return result += text.substr(copied);
}

std::string literal_word(std::string_view text, const JobSpec& spec) {
    if (!spec.array) return std::string{text};
    return with_braces_doubled(text, {spec, Place::command});
}

std::string literal_path(std::string_view text, const JobSpec& spec) {
    return with_braces_doubled(text, {spec, Place::file});
}

}  // namespace rmgr
