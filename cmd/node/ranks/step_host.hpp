// A step host runs the ranks of one `rmgr launch` on one node.
#pragma once

#include <functional>

#include "cmd/io/link.hpp"

namespace rmgr {

// Returns when the step is over. Whenever `wakeup` is readable, `accept` may return a new link to
// the controller. `wakeup` hangs up when the job is being ended, and the ranks then get their grace
// period. If `wakeup` is -1, the ranks are killed when the link closes.
void host_step(std::optional<Link> link, int wakeup,
               const std::function<std::optional<Link>()>& accept);

}  // namespace rmgr
