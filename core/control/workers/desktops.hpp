// Nodes with [offer] rules, which take jobs only while their owners do not use them.
#pragma once

#include <optional>

#include "core/control/nodes/node_registry.hpp"

namespace rmgr::control {

// All of this is part of a batch.
class Desktops {
public:
    Desktops(State& state, NodeRegistry& nodes) : state_(&state), nodes_(&nodes) {}

    // Sends the node its rules. It takes no job until it has answered with its presence.
    void send_rules(NodeId node);
    void handle(NodeId node, const AvailabilityReport& presence);
    // Moves the paused jobs away from the nodes whose owners have stayed.
    void move_jobs();
    [[nodiscard]] std::optional<Duration> next_deadline() const;

private:
    State* state_;
    NodeRegistry* nodes_;
    // This is the time at which the node's jobs move. It is not set once they have moved.
    UndoableMap<NodeId, std::optional<Duration>> moves_{state_->undo_log()};
};

}  // namespace rmgr::control
