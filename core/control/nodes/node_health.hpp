// Finds a node on which every job fails, and drains it. Jobs also fail by their own fault, so it
// takes a comparison: jobs of the same user and name must be doing well elsewhere meanwhile.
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
    // In a batch: drains the faulty nodes, and keeps jobs away from the suspect ones.
    void judge();
    void drain(NodeId node, const std::string& reason);
    [[nodiscard]] std::optional<Duration> next_deadline() const;

private:
    // A user, and the hash of a job's name.
    using JobKind = std::pair<std::string, std::uint32_t>;
    struct Outcome {
        bool succeeded = false;
        Duration began{};
        Duration ended{};
    };
    // Failures in a row on one node. The kind and the description are those of the last.
    struct Streak {
        std::int64_t failures = 0;
        Duration began{};
        JobKind kind;
        std::string description;
        bool never_ran = false;
        std::optional<Duration> suspect_since;
    };
    enum class Finding : std::uint8_t { faulty, sound, undecided, untested };

    [[nodiscard]] JobKind kind_of(const AttemptKey& key) const;
    [[nodiscard]] Finding compare(NodeId node, const Streak& streak) const;
    void judge(NodeId node, Streak& streak);

    State* state_;
    NodeRegistry* nodes_;
    UndoableMap<std::pair<JobKind, NodeId>, Outcome> last_outcomes_{state_->undo_log()};
    UndoableMap<NodeId, Streak> streaks_{state_->undo_log()};
    Duration last_judged_{};
};

}  // namespace rmgr::control
