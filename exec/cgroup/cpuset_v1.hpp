// A job's cpuset on cgroup v1. There it is one more hierarchy to join, so a job stays out of it
// until it has to be kept to some CPUs.
#pragma once

#include <string>

#include "exec/cgroup/layout.hpp"
#include "exec/process/affinity.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {

class Cpuset1 {
public:
    // Creates the folder if it is not there. Throws.
    explicit Cpuset1(std::string folder);

    // Throws.
    void place(const Placement& placement);
    // Brings in the processes that are running in `job`. Throws.
    void move_members_in(const CgroupLayout& job) const;
    [[nodiscard]] int tasks() const { return tasks_.get(); }

private:
    std::string folder_;
    RangeSet all_cpus_ = affinity_of();
    RangeSet all_nodes_;
    Setting cpus_;
    Setting nodes_;
    UniqueFd tasks_;
};

}  // namespace rmgr
