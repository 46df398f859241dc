// A privileged helper is a child of the launcher that serves one executor. It is the parent of that
// executor's jobs, which can therefore neither signal their parent nor forge their exit status.
#pragma once

#include "exec/launcher/launcher.hpp"

namespace rmgr::launcher {

// Returns when the socket closes, or after a malformed request.
void run_helper(int socket, const Settings& settings);

}  // namespace rmgr::launcher
