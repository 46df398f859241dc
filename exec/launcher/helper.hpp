// A child of the launcher that serves one executor. It is the parent of that executor's jobs, which
// can therefore neither signal their parent nor forge how they ended.
#pragma once

#include "exec/launcher/launcher.hpp"

namespace rmgr::launcher {

// Returns when the socket closes, or after a request that is malformed.
void run_helper(int socket, const Settings& settings);

}  // namespace rmgr::launcher
