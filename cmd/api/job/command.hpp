// Builds a job's command from the words that a user gave.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/api/options/arguments.hpp"
#include "core/job/job.hpp"

namespace rmgr {

// Returns the operands, or the shell and the line of --shell.
std::vector<std::string> command_of(const Arguments& arguments);
// For a job with a scratch directory, this also adds the program to the files to send. It reads no
// file.
void set_command(JobSpec& job, std::vector<std::string> command, bool shell, std::string cwd);

// Throws for an argument such as `/dev/fd/63`, which a shell writes in place of `<(...)`.
void check_no_descriptor_in(std::span<const std::string> arguments);

}  // namespace rmgr
