// The launcher's operations on a job's cgroup, which is always directly below the instance's.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace rmgr::launcher {

// This is the instance's cgroup. The functions return false on failure, with the cause in errno.
struct Cgroups {
    bool unified = false;
    std::vector<std::string> folders;  // one for each hierarchy
    std::string devices;               // on v1, the folder that has the devices controller

    [[nodiscard]] bool close_devices(const char* name,
                                     std::span<const std::uint32_t> numbers) const;
    [[nodiscard]] bool join(const char* name) const;
    [[nodiscard]] std::set<pid_t> members(const char* name) const;
};

}  // namespace rmgr::launcher
