// Commands that the broker needs to have run as a user: --notify commands, automatic pruning, the
// removal of files, transfer agents and pilot submitters.
//
// Each is an attempt with a negative task number, so the worker confines it and starts it only
// once, whatever crashes. It books no resources, and the engine never hears of it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/control/nodes/node_registry.hpp"

namespace rmgr::control {

using UserOnNode = std::pair<NodeId, std::string>;

class SystemTasks {
public:
    SystemTasks(State& state, const NodeRegistry& nodes);

    // Takes the system tasks out of the attempts that a worker lists in its hello.
    void adopt(NodeId node, std::vector<AttemptKey>& attempts);
    void forget_worker(NodeId node);
    void handle_result(NodeId node, const ResultReport& report);

    // Orders the removal of the TMPDIR and the scratch directory that this attempt may have left.
    void clean_up_after(const AttemptKey& key, NodeId node);
    // Starts all that is due. Call this at the end of a batch.
    void start_due(const std::set<UserOnNode>& wanted_transfer_agents);
    // Pruning is due only after a job has ended, so that an idle broker needs no timer.
    void job_has_ended();

    // Only one submitter may run for a site. One of an earlier broker may be for any site.
    [[nodiscard]] bool can_start_pilot_submitter(const AttemptKey& last) const;
    AttemptKey start_pilot_submitter(const std::string& user, const SubmitterRun& run);

    // For `stop --cancel`, call this until it returns true. The tasks that are due get a few
    // seconds. Then those that run are cancelled, and the others are left for the next broker.
    bool finish_before_stop(bool more_to_come);
    [[nodiscard]] std::optional<Duration> next_deadline() const;

private:
    void start(NodeId node, Launch launch);
    bool belongs_to(const AttemptKey& key, NodeId node);
    void record_notification(const AttemptKey& key, const Result& result);
    void record_removal(NodeId node, const ResultReport& report);
    void start_notifications();
    void start_removals();
    void start_transfer_agents(const std::set<UserOnNode>& wanted);
    void start_pruning();
    [[nodiscard]] bool is_online(NodeId node) const;
    [[nodiscard]] bool is_time_to_prune() const;
    void cancel_all();

    State* state_;
    const NodeRegistry* nodes_;
    UndoableMap<AttemptKey, NodeId> running_{state_->undo_log()};
    UndoableMap<UserOnNode, AttemptKey> last_transfer_agents_{state_->undo_log()};
    // Transfer agents and submitters are numbered from the time, so no broker repeats a number.
    std::int64_t first_number_ = state_->now().wall.time_since_epoch().count() * 1000;
    std::int64_t last_number_ = first_number_;
    Duration next_transfer_agent_{};  // After a failure, none is started before this time.

    Undoable<std::optional<WallTime>> last_pruning_;
    Undoable<std::optional<Duration>> pruning_due_{state_->undo_log()};

    std::optional<Duration> cancel_deadline_;
    bool cancelling_ = false;
};

}  // namespace rmgr::control
