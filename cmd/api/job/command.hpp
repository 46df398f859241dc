// A job's command, from the words that a user gave.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/api/options/arguments.hpp"
#include "core/job/job.hpp"

namespace rmgr {

// The operands, or the shell and the line of --shell.
std::vector<std::string> command_of(const Arguments& arguments);
// A job with a scratch directory then sends its program too. Looks at no file.
void set_command(JobSpec& job, std::vector<std::string> command, bool shell, std::string cwd);

// Throws for an argument such as `/dev/fd/63`, which a shell writes in place of `<(...)`.
void check_no_descriptor_in(std::span<const std::string> arguments);

}  // namespace rmgr
