#pragma once

#include "cmd/client/client.hpp"

namespace rmgr::cli::top {

// Has the terminal until the user quits or a signal comes, and then ends the process: the feed's
// thread may be blocked, and cannot be waited for.
[[noreturn]] void run_session(Client client, const Selector& filter);

}  // namespace rmgr::cli::top
