// Finds out how much of the machine this process may use.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/pool/machine.hpp"
#include "exec/cgroup/mounts.hpp"
#include "exec/machine/processors.hpp"

namespace rmgr {

// These are the tightest limits on our cgroups and on those above them.
struct CgroupLimits {
    std::optional<std::int64_t> cpus;  // the quota, rounded up
    std::optional<Bytes> memory;
};
CgroupLimits cgroup_limits_of(const std::vector<OwnCgroup>& own);

// Counts only the CPUs within our affinity, cpuset and CPU quota, and only the memory within our
// cgroups' limits.
Machine discover_machine(const std::vector<OwnCgroup>& own, Processors processors);

}  // namespace rmgr
