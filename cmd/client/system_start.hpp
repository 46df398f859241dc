// The few steps that a broker or a worker with --system takes as root, before it becomes the
// service user. They read nothing that a user or the service user can write.
#pragma once

#include <sys/types.h>

#include "cmd/api/instance/system_options.hpp"
#include "exec/cgroup/layout.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

// These are the resources that root prepares for the broker or worker of a shared instance.
struct PrivilegedSetup {
    SystemOptions options;
    launcher::Allowed allowed;
    CgroupLayout cgroup;
    UniqueFd lock;
    UniqueFd listener;
    UniqueFd launcher;  // This is the socket to the launcher.
    pid_t launcher_pid = 0;

    // Returns once the launcher has removed its cgroups and exited.
    void dismiss_launcher();
};

// Returns the folders that it had to create or fix.
std::vector<std::string> provide_folders(const Instance& instance,
                                         const launcher::Account& service);

// Afterwards this process runs permanently as the service user. Returns nothing if another broker
// is serving.
std::optional<PrivilegedSetup> hand_over_from_root(const Instance& instance,
                                                   const SystemOptions& options);

}  // namespace rmgr
