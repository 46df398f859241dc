// What `rmgr submit` does once the broker has stored the job.
#pragma once

#include <span>
#include <string>

#include "cmd/cli/command.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

// Prints the warnings and the id, waits if --wait was given, and returns the exit code.
int report_submitted(Client& client, JobId id, std::span<const std::string> warnings,
                     const Arguments& arguments);

}  // namespace rmgr::cli
