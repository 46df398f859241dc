// The main loop of `top`, which handles keys, signals and updates from the feed.
#pragma once

#include "cmd/client/client.hpp"

namespace rmgr::cli::top {

// Uses the terminal until the user quits or a signal arrives. It then ends the process, because the
// feed's thread may be blocked and so cannot be joined.
[[noreturn]] void run_session(Client client, const Selector& filter);

}  // namespace rmgr::cli::top
