#include "core/placeholders/file_expansion.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/placeholders/parameters.hpp"
#include "core/placeholders/placeholders.hpp"

namespace rmgr {
namespace {

std::string as_file_name(std::string name) {
    std::ranges::replace(name, '/', '_');
    return name == "." || name == ".." ? "_" : name;
}

std::string built_in_for_file(std::string_view name, const Placeholder& placeholder,
                              const JobSpec& spec, std::optional<JobId> job, TaskId task,
                              const Run& run) {
    const auto padded = [&](std::int64_t number) {
        return fmt::format("{:0{}}", number, placeholder.width);
    };
    if (name == "name") return as_file_name(spec.name);
    if (name == "task") return padded(task);
    if (name == position_name) return padded(position_of(spec, task));
    if (name == "restarts") return padded(run.attempt - 1);
    if (name == "node" && run.node) return as_file_name(*run.node);
    if (name == "node" || !job) return std::string{placeholder.text};
    if (name == "id") return padded(*job);
    return padded(serial_at(spec, *job, spec.numbering().position_of(task).value_or(0)));
}

}  // namespace

std::string expand_file(std::string_view pattern, FileUse use, const JobSpec& spec,
                        std::optional<JobId> job, TaskId task, std::span<const std::string> values,
                        const Run& run) {
    const PlaceholderNames names{spec, Place::file};
    std::size_t filled = 0;
    const auto fill = [&](const Placeholder& placeholder) {
        const std::size_t index = placeholder.index;
        // The path is already too long to be opened, so it need not grow.
        if (filled > longest_path) return std::string{};
        if (index < values.size()) filled += values[index].size();
        if (index >= names.parameter_count()) {
            std::string text =
                built_in_for_file(names.all()[index], placeholder, spec, job, task, run);
            filled += text.size();
            return text;
        }
        if (index >= values.size()) return std::string{placeholder.text};
        std::string value = part_of(values[index], placeholder.part);
        if (use == FileUse::input || (placeholder.offset == 0 && !value.empty())) return value;
        return value.empty() ? std::string{"_"} : as_file_name(std::move(value));
    };
    std::string path = substitute(pattern, braces_in_word(pattern), names, fill);
    if (path.starts_with('/')) return path;
    return spec.cwd + (spec.cwd.ends_with('/') ? "" : "/") + path;
}

}  // namespace rmgr
