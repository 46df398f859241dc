// The workers of a nested instance on its job's other nodes.
#pragma once

#include "cmd/api/instance/allocation.hpp"
#include "cmd/client/client.hpp"
#include "exec/process/children.hpp"

namespace rmgr {

class NestedWorkers {
public:
    // Starts each in the scheduler's own way, and returns once all have joined. Throws.
    void start(Client& broker, HostScheduler scheduler,
               std::span<const NodeAllocation> allocations);
    // Those that have no job leave.
    void remove_from_pool(Client& broker);
    // Once the broker has stopped: returns when all are gone.
    void await_exit();

private:
    struct NestedWorker {
        std::string node;
        Child launcher;
        bool removed = false;
    };

    void await_all(Client& broker, const std::string& log);

    std::vector<NestedWorker> workers_;
};

}  // namespace rmgr
