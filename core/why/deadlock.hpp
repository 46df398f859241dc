// Finds a wait that lending CPUs cannot end.
#pragma once

#include <functional>
#include <optional>

#include "core/base/error.hpp"
#include "core/state/cluster_state.hpp"

namespace rmgr {

// `job` cannot start before `waiter` has ended.
struct Deadlock {
    AttemptKey waiter;
    JobId job = 0;
    Error error;
};

// If several attempts block each other, only one is named, because the others can continue after it
// ends. `may_get_node` says whether a machine that suits a job could still join.
std::optional<Deadlock> find_deadlock(const ClusterState& cluster,
                                      const std::function<bool(const Shape&)>& may_get_node);

}  // namespace rmgr
