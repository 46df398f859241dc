// Forgets jobs that have ended.
#pragma once

#include "core/control/nodes/node_registry.hpp"

namespace rmgr::control {

// Handles one page of jobs. The reply lists the logs that the client must remove itself. The logs
// of other users and other machines are left to system tasks.
message::Pruned prune(const User& user, const message::Prune& request, State& state,
                      const NodeRegistry& nodes);

}  // namespace rmgr::control
