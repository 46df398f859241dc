// What this process may use of the machine.
#pragma once

#include "core/machine.hpp"

namespace rmgr {

// The name, the CPUs within our affinity, cpuset and CPU quota, the lesser of RAM and our cgroup's
// memory limits, and the hard limits. Loads a topology, so only the worker calls it.
Machine discover_machine();

}  // namespace rmgr
