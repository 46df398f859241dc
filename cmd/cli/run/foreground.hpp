// Runs a job in the foreground, for `run` and `srun`.
#pragma once

#include "cmd/client/client.hpp"

namespace rmgr::cli {

// Connects the job to this process's streams, and returns the code to exit with. The job gets a
// terminal only if this process has one.
int run_in_foreground(Client& client, message::Submit request, bool with_terminal);

}  // namespace rmgr::cli
