// A job's cpuset on cgroup v1. Joining one more hierarchy costs time, so a job stays outside it
// until it has to be confined to some CPUs.
#pragma once

#include <string>

#include "exec/cgroup/layout.hpp"
#include "exec/process/affinity.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {

class Cpuset1 {
public:
    // Creates the folder if it is missing. Throws.
    explicit Cpuset1(std::string folder);

    // Throws if the kernel refuses the placement.
    void place(const Placement& placement);
    // Moves the running processes of `job` into the cpuset. Throws.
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
