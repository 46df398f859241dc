// Fills in the placeholders of a task's command, so that each value stays one word.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/job/job.hpp"

namespace rmgr {

// Replaces `command`, and appends to `variables` the NAME=VALUE entries that a shell line needs.
// Returns false if the values would make the command too long; some are then left out.
bool expand_command(const JobSpec& spec, TaskId task, std::span<const std::string> values,
                    std::vector<std::string>& command, std::vector<std::string>& variables);

// Throws a usage error if a value cannot be kept as text at its place in the line of `sh -c LINE`.
void check_values_in_line(const JobSpec& spec,
                          const std::function<std::vector<std::string>(Position)>& values_at);

}  // namespace rmgr
