// What is known of each node beyond what the scheduler needs. The scheduler's view of a node is
// derived from this, so it can be derived again after a rollback.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "core/control/context/state.hpp"

namespace rmgr::control {

struct NodeInfo {
    NodeFacts facts;
    Machine machine;  // This is the machine as it was found, changed by its settings.
    std::int64_t token = 0;
    bool trusted = false;

    // A remote worker is connected from its join. Any worker is online once its hello is stored.
    bool connected = false;
    Duration granted_lease{};
    bool online = false;
    std::optional<std::int64_t> pid;  // The worker's pid is known from its hello until it goes.
    Duration round_trip{};
    Duration clock_ahead{};

    AvailabilityReport presence;
    bool suspect = false;  // The node may be what makes every job on it fail.
    // These are the broker's own worker and launcher, if a signal has stopped them.
    std::vector<StoppedProcess> stopped;
    std::vector<StoppedProcess> stopped_executors;
    std::optional<Duration> ends;  // A pilot ends at this time on the steady clock.

    [[nodiscard]] const NodeSettings& settings() const { return facts.introduction.settings; }
};

class NodeRegistry {
public:
    explicit NodeRegistry(State& state);

    [[nodiscard]] const std::map<NodeId, NodeInfo>& all() const { return *nodes_; }
    [[nodiscard]] bool contains(NodeId node) const { return nodes_->contains(node); }
    [[nodiscard]] bool is_pool() const { return nodes_->size() > 1; }
    [[nodiscard]] const NodeInfo& at(NodeId node) const { return nodes_->at(node); }
    // An unknown node is added. `describe` or `describe_absence` must follow a change.
    NodeInfo& edit(NodeId node) { return nodes_.edit(node); }
    void remove(NodeId node);

    // These tell the engine about the node's hardware and settings, and why it takes no jobs.
    void describe(NodeId node);
    void describe_absence(NodeId node);
    // Tells everything to an engine that was just loaded.
    void describe_all();
    void set_load(NodeId node, double load);

    // Tells the engine again how much time the pilots have left, where that is due.
    void update_time_left();
    [[nodiscard]] std::optional<Duration> next_deadline() const;

    // Tells whether the path is the same file on both nodes.
    [[nodiscard]] bool shares(NodeId one, NodeId other, std::string_view path) const {
        return one == other || is_shared(at(one).machine.disks, at(other).machine.disks, path);
    }
    [[nodiscard]] message::NodeState state_of(NodeId node) const;

private:
    State* state_;
    UndoableMap<NodeId, NodeInfo> nodes_{state_->undo_log()};
    UndoableMap<NodeId, Duration> next_updates_{state_->undo_log()};
};

}  // namespace rmgr::control
