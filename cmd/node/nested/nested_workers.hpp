// Starts and stops the workers of a nested instance on its job's other nodes.
#pragma once

#include "cmd/api/instance/allocation.hpp"
#include "cmd/client/client.hpp"
#include "exec/process/children.hpp"

namespace rmgr {

class NestedWorkers {
public:
    // Starts each worker with the scheduler's own launcher, and returns once all have joined.
    // Throws.
    void start(Client& broker, HostScheduler scheduler,
               std::span<const NodeAllocation> allocations);
    // Tells the workers that have no job to leave.
    void remove_from_pool(Client& broker);
    // Returns when all workers are gone. Call this after the broker has stopped.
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
