// Runs the ranks of one `rmgr launch` on one node.
#pragma once

#include <functional>

#include "cmd/io/link.hpp"

namespace rmgr {

// Each time that `wakeup` is readable, `accept` may give a new link. It hangs up when the job is
// being ended, and the ranks then get their grace. With no bell, they are killed if the link
// closes. Returns when the step is over.
void host_step(std::optional<Link> link, int wakeup,
               const std::function<std::optional<Link>()>& accept);

}  // namespace rmgr
