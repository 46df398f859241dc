// Knows when a remote node's lease has certainly ended, so that its tasks may start elsewhere.
//
// The worker counts its lease from the moment that it sent a ping which was answered. The broker
// counts from that ping's arrival, or from its own start, both of which are later. A rollback never
// shortens a lease.
#pragma once

#include <map>
#include <optional>

#include "core/control/nodes/node_registry.hpp"

namespace rmgr::control {

class Leases {
public:
    Leases(State& state, const NodeRegistry& nodes);

    void renew(NodeId node, Duration length);
    [[nodiscard]] Duration time_left(NodeId node) const;
    void node_came_online(NodeId node);
    void node_went_offline() { needs_check_.edit() = true; }
    void node_removed(NodeId node) {
        state_->after_commit([this, node] { ends_.erase(node); });
    }

    // Tells the engine about the nodes whose lease has ended. This is part of a batch.
    void expire();
    [[nodiscard]] std::optional<Duration> next_deadline() const;

private:
    [[nodiscard]] bool has_expired(NodeId node) const;

    State* state_;
    const NodeRegistry* nodes_;
    std::map<NodeId, Duration> ends_;
    // What happens to an attempt on several nodes depends on all of them. So the expired leases
    // are examined again whenever any node comes or goes.
    Undoable<bool> needs_check_{state_->undo_log()};
    Undoable<Duration> checked_at_{state_->undo_log(), Duration::min()};
};

}  // namespace rmgr::control
