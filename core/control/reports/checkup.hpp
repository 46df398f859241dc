// What is amiss with the machines of a pool.
#pragma once

#include "core/control/nodes/node_registry.hpp"

namespace rmgr::control {

// For `doctor`: each is compared with the broker's.
std::vector<Limitation> pool_problems(const NodeRegistry& nodes, Host& host);

// In a pool, each problem once, after the names of those of `nodes` that have it. Outside one, a
// job that has no nodes yet will get the broker's, unless that has no CPUs or there are sites.
std::vector<Limitation> unenforced_on(const NodeRegistry& registry,
                                      const std::vector<std::string>& nodes, bool has_sites);

}  // namespace rmgr::control
