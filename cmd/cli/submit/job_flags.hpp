// A job's options as the flags of a command.
#pragma once

#include <cstdint>
#include <vector>

#include "cmd/api/options/job_options.hpp"
#include "cmd/cli/command.hpp"

namespace rmgr::cli {

enum class Purpose : std::uint8_t { submit, run, edit };
// Directives take those of `submit`.
std::vector<Option> job_options(Purpose purpose = Purpose::submit);
Option shell_option();
// Returns the job's options together with those that say how to submit it, such as --wait.
std::vector<Option> submit_options();

}  // namespace rmgr::cli
