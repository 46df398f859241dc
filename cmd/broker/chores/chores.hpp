// Commands that the broker needs run as the user: those of --notify, automatic pruning, the
// removal of files, couriers and pilots' factories. Each is an attempt with a negative task number
// that books nothing, so the worker confines it and, across any crash, starts it once. The engine
// never hears of them.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "cmd/broker/chores/chore_launches.hpp"
#include "cmd/broker/clients/switchboard.hpp"
#include "cmd/broker/jobs/orders.hpp"
#include "core/launch/launch.hpp"

namespace rmgr {

class Chores {
public:
    // `wake` asks for a batch.
    Chores(Loop& loop, Books& books, const Roster& roster, Orders& orders, Workers& workers,
           const Instance& instance, const Config& config, Callback wake);

    // Takes the chores out of a hello's attempts.
    void meet_worker(NodeId node, std::vector<AttemptKey>& attempts);
    void forget_worker(NodeId node);

    // In a batch: has the TMPDIR and the scratch directory removed that this attempt may have left.
    void tidy_after(const AttemptKey& key, NodeId node);
    // The first two are part of a batch, `prepare` at its very end; the third follows if it was
    // stored.
    void record(NodeId node, const ResultReport& report);
    void prepare(bool stopping, const std::set<Desk>& couriers);
    void carry_out(const Batch& batch);

    // Not while its last one runs, nor one of an earlier broker, which may be for the same site.
    [[nodiscard]] bool can_start_factory(const AttemptKey& last) const;
    // After `prepare`.
    AttemptKey prepare_factory(const std::string& user, const Round& round);

    // For `stop --cancel`, until it is true. What is due gets a few seconds, and is then cancelled
    // if it has started, or else left for the next broker.
    bool wind_down(bool more_to_come);

private:
    bool is_due_at(const AttemptKey& key, NodeId node);
    void record_notification(const AttemptKey& key, const Result& result);
    void prepare_notifications();
    void prepare_removals();
    void prepare_couriers(const std::set<Desk>& wanted);
    void prepare_pruning();
    [[nodiscard]] bool is_pruning() const;
    [[nodiscard]] bool is_time_to_prune() const;
    void cancel_all();

    Books* books_;
    Orders* orders_;
    const Roster* roster_;
    Workers* workers_;
    const Instance* instance_;
    const Config* config_;
    Callback wake_;

    std::set<NodeId> reachable_;
    std::map<AttemptKey, NodeId> running_;
    std::vector<std::pair<NodeId, Launch>> prepared_;
    std::set<std::pair<NodeId, AttemptKey>> recorded_;
    std::map<Desk, AttemptKey> couriers_;  // the last that was started for each
    std::int64_t first_number_ = wall_time().time_since_epoch().count() * 1000;
    std::int64_t last_number_ = first_number_;  // of couriers and factories
    Timer courier_delay_;

    std::optional<WallTime> last_pruning_;
    bool pruning_wanted_ = false;
    Timer settled_in_;
    Timer stop_deadline_;
    bool cancelling_ = false;
};

}  // namespace rmgr
