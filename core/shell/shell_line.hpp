// Commands that give a line to a shell, such as `bash -c LINE`.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace rmgr {

// The command of a job that is given as a line.
std::vector<std::string> shell_command(std::string line);

// The index of LINE in a command such as `env sh -ec LINE`.
std::optional<std::size_t> shell_line_index(std::span<const std::string> command);

}  // namespace rmgr
