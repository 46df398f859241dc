// Turns the engine's orders into messages for the workers.
#pragma once

#include <map>
#include <span>

#include "cmd/broker/jobs/launches.hpp"
#include "cmd/broker/nodes/workers.hpp"

namespace rmgr {

class Orders {
public:
    Orders(Books& books, Workers& workers, Launches& launches)
        : books_(&books), workers_(&workers), launches_(&launches) {}

    void send(std::span<const Order> orders);
    // Any other launch goes through here too, because each builds on the last one's environment.
    void send(NodeId node, LaunchOrder order);
    // Its worker has been told nothing.
    void meet_worker(NodeId node) { told_[node] = {}; }
    void forget_worker(NodeId node) { told_.erase(node); }

private:
    struct Told {
        RangeSet shared_cpus;
        std::vector<std::string> environment;
        bool all_cpus = false;
    };

    void send_shared_cpus();

    Books* books_;
    Workers* workers_;
    Launches* launches_;
    std::map<NodeId, Told> told_;
};

}  // namespace rmgr
