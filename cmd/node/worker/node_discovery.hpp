// Finds out what a worker tells its broker about the machine: hardware and unenforced limits.
#pragma once

#include <cstdint>
#include <vector>

#include "exec/cgroup/setup.hpp"

namespace rmgr {

// Which parts of a placement can be applied. A topology that hwloc was given through its variables
// need not be this machine's.
enum class Pinning : std::uint8_t { none, cpus, cpus_and_memory };

struct LocalNode {
    Machine machine;  // without GPUs, which the GpuMonitor adds
    Pinning pinning = Pinning::none;
};

// `own` are the cgroups that this process started in. Throws.
LocalNode discover_node(const std::vector<OwnCgroup>& own, const CgroupSetup& cgroups);

}  // namespace rmgr
