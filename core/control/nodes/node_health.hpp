// Finds a node on which every job fails, and drains it. Jobs also fail by their own fault, so a
// node is drained only if jobs of the same user and name are doing well on other nodes.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "core/control/nodes/node_registry.hpp"

namespace rmgr::control {

class NodeHealth {
public:
    NodeHealth(State& state, NodeRegistry& nodes) : state_(&state), nodes_(&nodes) {}

    // This must be called before the engine hears of the result, while the attempt is still open.
    void note(NodeId node, const AttemptKey& key, const Result& result);
    // Drains the faulty nodes, and keeps jobs away from the suspect ones. This is part of a batch.
    void evaluate();
    void drain(NodeId node, const std::string& reason);
    [[nodiscard]] std::optional<Duration> next_deadline() const;

private:
    // Jobs are alike if they have the same user and the same hash of their name.
    using JobKind = std::pair<std::string, std::uint32_t>;
    struct Outcome {
        bool succeeded = false;
        Duration began{};
        Duration ended{};
    };
    // This counts the failures in a row on one node. The kind and the description are those of the
    // last.
    struct Streak {
        std::int64_t failures = 0;
        Duration began{};
        JobKind kind;
        std::string description;
        bool never_ran = false;
        std::optional<Duration> suspect_since;
    };
    enum class Finding : std::uint8_t { faulty, healthy, undecided, untested };

    [[nodiscard]] JobKind kind_of(const AttemptKey& key) const;
    [[nodiscard]] Finding compare(NodeId node, const Streak& streak) const;
    void evaluate(NodeId node, Streak& streak);

    State* state_;
    NodeRegistry* nodes_;
    UndoableMap<std::pair<JobKind, NodeId>, Outcome> last_outcomes_{state_->undo_log()};
    UndoableMap<NodeId, Streak> streaks_{state_->undo_log()};
    Duration last_evaluated_{};
};

}  // namespace rmgr::control
