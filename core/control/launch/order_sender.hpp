// Turns the engine's orders into messages for the workers, once their batch is committed.
#pragma once

#include <map>
#include <span>

#include "core/control/launch/launch_builder.hpp"

namespace rmgr::control {

class OrderSender {
public:
    OrderSender(State& state, LaunchBuilder& launches) : state_(&state), launches_(&launches) {}

    void send(std::span<const Order> orders);
    // Call this when the node's worker changes, because the next worker has been told nothing.
    void forget(NodeId node) { sent_cpus_.erase(node); }

private:
    struct SentCpus {
        RangeSet shared;
        bool all = false;  // No CPU was pinned or drained.
    };

    void send_shared_cpus();
    void send(const Order& order);

    State* state_;
    LaunchBuilder* launches_;
    std::map<NodeId, SentCpus> sent_cpus_;
};

}  // namespace rmgr::control
