// Where this process's own cgroups are in the file system.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rmgr {

struct OwnCgroup {
    std::vector<std::string> controllers;  // of its v1 hierarchy; none on v2
    std::string name;                      // as /proc/self/cgroup has it
    std::string mount_point;
    std::string folder;

    [[nodiscard]] bool unified() const { return controllers.empty(); }
    [[nodiscard]] bool has(std::string_view controller) const;
};

// One for each hierarchy in which our cgroup can be reached through some mount.
std::vector<OwnCgroup> own_cgroups();
// The same, from the text of /proc/self/cgroup and /proc/self/mountinfo.
std::vector<OwnCgroup> locate_cgroups(std::string_view memberships, std::string_view mountinfo);

}  // namespace rmgr
