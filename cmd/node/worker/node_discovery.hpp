// A worker with all that it needs of its machine, whichever way it reaches its broker.
#pragma once

#include "cmd/node/worker/worker.hpp"
#include "exec/cgroup/setup.hpp"

namespace rmgr {

class Station {
public:
    // A shared instance has its cgroup from root, and the socket to its launcher.
    Station(Loop& loop, const std::string& spool, const std::optional<CgroupLayout>& shared,
            int launcher);
    Station(const Station&) = delete;
    Station& operator=(const Station&) = delete;
    ~Station() { remove_if_unused(cgroups_.instance); }

    Worker& worker() { return worker_; }

private:
    Spool spool_;
    UniqueFd lock_;
    std::vector<OwnCgroup> own_ = own_cgroups();
    CgroupSetup cgroups_;
    Worker worker_;
};

// Before a Station is made.
void prepare_worker_process();

}  // namespace rmgr
