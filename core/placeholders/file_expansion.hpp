// Fills in the placeholders in the name of a task's input, log or transferred file.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/job/job.hpp"

namespace rmgr {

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

}  // namespace rmgr
