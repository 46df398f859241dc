// Choosing and preparing the cgroup below which an instance's jobs run.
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

// Makes `rmgr-HASH`, of `identity`, below the cgroups that this process started in. On v2 it may
// move this process and its parent, so call it before starting others. Settles for what it can get.
CgroupSetup set_up_cgroups(const std::vector<OwnCgroup>& own, std::string_view identity);

// The same for root, who then lets `service` make cgroups below it. Throws if there is none.
CgroupLayout set_up_shared_cgroups(const std::vector<OwnCgroup>& own, std::string_view identity,
                                   uid_t service);
std::string instance_cgroup_name(std::string_view identity);

// What `set_up_cgroups` would likely get, judged by permissions alone. Creates and moves nothing.
CgroupSetup predict_cgroups(const std::vector<OwnCgroup>& own);

}  // namespace rmgr
