// Finds this process's own cgroups in the file system.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rmgr {

struct OwnCgroup {
    std::vector<std::string> controllers;  // those of its v1 hierarchy; empty on v2
    std::string name;                      // as /proc/self/cgroup has it
    std::string mount_point;
    std::string folder;

    [[nodiscard]] bool unified() const { return controllers.empty(); }
    [[nodiscard]] bool has(std::string_view controller) const;
};

// Returns one entry for each hierarchy in which some mount reaches our cgroup.
std::vector<OwnCgroup> own_cgroups();
// Does the same for the given texts of /proc/self/cgroup and /proc/self/mountinfo.
std::vector<OwnCgroup> locate_cgroups(std::string_view memberships, std::string_view mountinfo);

}  // namespace rmgr
