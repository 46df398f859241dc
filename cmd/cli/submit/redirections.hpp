// Handles the standard input of `submit`, which a job cannot inherit because it starts later.
#pragma once

#include <optional>
#include <string>

#include "cmd/api/options/job_options.hpp"

namespace rmgr::cli {

// Returns the job's input, unless the options give one or read standard input themselves. That is
// the file of `< FILE`, or `unreadable_input` if a pipe may hold data for the job. It throws if a
// pipe or a here-document is clearly meant for the job. It reads nothing.
std::optional<std::string> redirected_input(const JobOptions& options);

}  // namespace rmgr::cli
