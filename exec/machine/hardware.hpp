// What this process may use of the machine.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/pool/machine.hpp"
#include "exec/cgroup/mounts.hpp"
#include "exec/machine/processors.hpp"

namespace rmgr {

// The tightest limits on our cgroups and on those above them.
struct CgroupLimits {
    std::optional<std::int64_t> cpus;  // the quota, rounded up
    std::optional<Bytes> memory;
};
CgroupLimits cgroup_limits_of(const std::vector<OwnCgroup>& own);

// The name, the CPUs within our affinity, cpuset and CPU quota, the lesser of RAM and our cgroup's
// memory limits, and the hard limits.
Machine discover_machine(const std::vector<OwnCgroup>& own, Processors processors);

}  // namespace rmgr
