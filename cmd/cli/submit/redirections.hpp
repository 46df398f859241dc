// What the user's shell has opened for this command. A job starts later, and gets none of it.
#pragma once

#include <optional>
#include <string>

#include "cmd/api/options/job_options.hpp"

namespace rmgr::cli {

// The file of `< FILE`, unless the options give the job an input or read standard input themselves.
// Throws if the shell gives this command a pipe or a here-document with data. Reads nothing.
std::optional<std::string> redirected_input(const JobOptions& options);

}  // namespace rmgr::cli
