// Chooses and prepares the cgroup below which an instance's jobs run.
#pragma once

#include <string_view>
#include <vector>

#include "exec/cgroup/layout.hpp"
#include "exec/cgroup/mounts.hpp"

namespace rmgr {

struct CgroupSetup {
    CgroupLayout instance;
    std::vector<Limitation> not_enforced;
};

// Creates `rmgr-HASH`, named after `identity`, below the cgroups that this process started in, with
// whichever controllers are available. On v2 it may move this process and its parent, so call it
// before starting other processes.
CgroupSetup set_up_cgroups(const std::vector<OwnCgroup>& own, std::string_view identity);

// Does the same as root, and lets `service` create cgroups below it. Throws if no cgroup can be
// created.
CgroupLayout set_up_shared_cgroups(const std::vector<OwnCgroup>& own, std::string_view identity,
                                   uid_t service);
std::string instance_cgroup_name(std::string_view identity);

// Predicts the result of `set_up_cgroups` from permissions alone. It creates and moves nothing.
CgroupSetup predict_cgroups(const std::vector<OwnCgroup>& own);

}  // namespace rmgr
