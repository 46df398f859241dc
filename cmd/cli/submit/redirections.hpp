// What the user's shell has opened for this command. A job starts later, and gets none of it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "cmd/cli/submit/job_options.hpp"

namespace rmgr::cli {

// The file of `< FILE`, unless the options give the job an input or read standard input themselves.
// Throws if the shell gives this command a pipe or a here-document with data. Reads nothing.
std::optional<std::string> redirected_input(const JobOptions& options);

// Throws for an argument such as `/dev/fd/63`, which a shell writes in place of `<(...)`.
void check_no_descriptor_in(std::span<const std::string> arguments);

}  // namespace rmgr::cli
