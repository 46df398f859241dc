// Finds the problems of a pool's machines.
#pragma once

#include <string>
#include <vector>

#include "core/control/nodes/node_registry.hpp"

namespace rmgr::control {

// Compares each machine with the broker's, for `rmgr doctor`.
std::vector<Limitation> pool_problems(const NodeRegistry& nodes, Host& host);

// Returns the limits that `nodes` do not enforce. In a pool, each problem appears once, after the
// names of the nodes that have it. Outside a pool, a job that has no nodes yet will run on the
// broker's, unless that has no CPUs or there are sites.
std::vector<Limitation> unenforced_on(const NodeRegistry& registry,
                                      const std::vector<std::string>& nodes, bool has_sites);

}  // namespace rmgr::control
