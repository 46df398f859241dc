// The engine turns requests and reports into decisions. Each call leaves transitions to store and
// orders for workers. The caller must store the transitions before it sends the orders. An order
// may be lost at any time: when a node joins, its attempts are compared with the cluster state, and
// what is missing is ordered again.
//
// engine.cpp handles users' requests, results.cpp workers' reports, and absences.cpp absent nodes.
// scheduling.cpp starts tasks, lending.cpp starts them on the CPUs of jobs that wait for them, and
// prefetch.cpp sends short tasks to a worker in advance.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/schedule/planner.hpp"
#include "core/state/cluster_state.hpp"

namespace rmgr {

struct Order {
    enum class Kind : std::uint8_t { launch, prefetch, recall, desired_state, signal, forget };

    Kind kind = Kind::launch;
    NodeId node = 0;
    AttemptKey key;
    DesiredState desired_state = DesiredState::run;
    std::int64_t signal = 0;
    SignalReach reach = SignalReach::first;
};

enum class ChangeResult : std::uint8_t { changed, unchanged, refused };

// Selects the tasks of an unfinished job that a change applies to.
struct Scope {
    JobId job = 0;
    std::optional<RangeSet> positions;  // If it is not set, all tasks match.
    std::vector<JobState> states;       // If it is empty, all states match.

    [[nodiscard]] bool has(JobState state) const;
};

class Engine {
public:
    // How an attempt on several nodes has ended on one of them.
    struct Part {
        Result result;
        bool rejected = false;
        bool unreachable = false;  // the node reported nothing, so the result is our own
    };

    // What the engine knows and the storage does not. An engine that replaces this one needs it.
    struct Unstored {
        std::map<AttemptKey, std::map<NodeId, Part>> parts;
        std::vector<Order> held_signals;
        Waits waits;
        std::vector<Loan> loans;
    };

    Engine() = default;
    explicit Engine(ClusterState cluster) : cluster_(std::move(cluster)) {}
    Engine(ClusterState cluster, Unstored unstored)
        : cluster_(std::move(cluster)),
          held_signals_(std::move(unstored.held_signals)),
          parts_(std::move(unstored.parts)) {
        cluster_.set_waits(std::move(unstored.waits));
        for (const Loan& loan : unstored.loans) cluster_.lend(loan.lender, loan.borrower);
    }
    [[nodiscard]] Unstored unstored() const {
        return {parts_, held_signals_, cluster_.waits(), cluster_.loans()};
    }

    [[nodiscard]] const ClusterState& cluster() const { return cluster_; }
    void advance(Now now) { cluster_.advance(now); }

    // The following functions handle users' requests.
    void submit(JobId id, SchedulingSpec spec, bool held);
    // Skips tasks whose dependency could no longer be met when they were submitted.
    void skip(JobId id, const RangeSet& positions, const std::string& why);
    ChangeResult hold(const Scope& scope);
    ChangeResult release(const Scope& scope);
    ChangeResult pause(const Scope& scope);
    ChangeResult resume(const Scope& scope);
    ChangeResult cancel(const Scope& scope, const std::optional<std::string>& why = {});
    ChangeResult signal(const Scope& scope, std::int64_t number, SignalReach reach);
    // Ends running tasks and queues them again, without using a retry.
    ChangeResult requeue(const Scope& scope, bool held);
    // Replaces the job's spec, if one is given, and the notes of some of its tasks.
    void edit(JobId id, std::optional<SchedulingSpec> spec, TaskNotes notes, std::string what);
    // Brings back a job that has ended. `retry` must follow.
    void reopen(JobId id, const SchedulingSpec& spec, const TaskCounts& counts);
    // `notes` give the next attempt's number for the tasks that have run before.
    void retry(JobId id, const RangeSet& positions, JobState ended_as, TaskNotes notes);
    void drain(NodeId node, Drain drain);
    void reserve(Reservation reservation);
    void unreserve(std::int64_t id) { cluster_.unreserve(id); }
    void configure(Policies policies);

    // The following functions handle workers' reports.
    void describe_node(NodeId node, NodeSpec spec) {
        cluster_.describe_node(node, std::move(spec));
    }
    void set_pool_counts(Counts counted) { cluster_.set_pool_counts(std::move(counted)); }
    void set_load(NodeId node, double load) { cluster_.set_load(node, load); }
    // A measured card with no reading is not given out.
    void read_gpus(NodeId node, std::vector<GpuReading> readings) {
        cluster_.set_readings(node, std::move(readings));
    }
    // `known` are the attempts that the node has accepted and not forgotten. If its record is not
    // `complete`, as after a reboot, any other attempt may have run and is lost.
    void node_joined(NodeId node, std::span<const AttemptKey> known, bool complete);
    void node_left(NodeId node) { cluster_.set_online(node, false); }
    void attempt_ended(NodeId node, const AttemptKey& key, Result result,
                       const std::optional<AttemptKey>& successor = {});
    // The node refused to start the attempt. That is not the job's fault, so its task is queued
    // again.
    void attempt_rejected(NodeId node, const AttemptKey& key, Result result);
    void attempt_returned(const AttemptKey& key);

    // The following functions handle nodes that are absent.
    void set_absence(NodeId node, std::optional<std::string> absence);
    // The node's owner has returned. Its attempts pause, and resume when it is present again.
    void yield(NodeId node, const std::string& why);
    // The node's owner has stayed. The tasks that may run again are queued again, without using a
    // retry.
    void move_away(NodeId node);
    // The node has been silent for so long that its executors have ended their leased attempts.
    void lease_expired(NodeId node);
    // An admin says that the node will not return. Leased attempts still wait for their lease to
    // expire.
    void give_up(NodeId node);
    void remove_node(NodeId node);
    // Marks a node that had joined the engine which this one replaces.
    void set_online(NodeId node) { cluster_.set_online(node, true); }

    // Call this before each pass, because waits are not stored.
    void set_waits(Waits waits);
    // Runs one scheduling pass, by the rules in planner.hpp.
    void schedule();
    // Returns when the next pass is due even if nothing happens, on the steady clock.
    [[nodiscard]] std::optional<Duration> next_pass() const { return next_pass_; }
    void cancel_next_pass() { next_pass_.reset(); }
    // Returns when a reservation next begins or ends, which also needs a pass.
    [[nodiscard]] std::optional<WallTime> next_date() const;
    [[nodiscard]] const std::vector<PromisedStart>& promises() const { return promises_; }
    // Recalls every prefetched task from its worker.
    void recall();
    void disable_prefetch() { prefetch_enabled_ = false; }

    [[nodiscard]] std::size_t transition_count() const { return transitions_.size(); }
    std::vector<Transition> take_transitions() { return std::exchange(transitions_, {}); }
    // Call this only after the transitions have been stored.
    std::vector<Order> take_orders();

private:
    void emit(Event event);
    bool emit_for(const RangeSet& tasks, JobId id, EventKind kind,
                  std::optional<std::string> detail = {});
    void emit_for(const AttemptKey& key, Event event);
    void order(Order order);
    void order_desired_state(const AttemptKey& key);

    [[nodiscard]] RangeSet waiting_in(const Scope& scope,
                                      std::initializer_list<JobState> states) const;
    [[nodiscard]] std::vector<AttemptKey> attempts_in(const Scope& scope, bool prefetched) const;
    bool recall_as(const Scope& scope, JobState state, std::initializer_list<JobState> from);

    [[nodiscard]] DesiredState desired_state_for(const AttemptKey& key) const;
    [[nodiscard]] bool has_retries_left(const AttemptKey& key) const;
    void add_part(NodeId node, const AttemptKey& key, Part part);
    [[nodiscard]] Result combined(const AttemptKey& key) const;
    void lose(NodeId node, const AttemptKey& key, std::string_view why, bool unreachable);
    void note_started(const AttemptKey& key);
    void end(const AttemptKey& key, Part whole);
    [[nodiscard]] std::optional<TaskNote> note_for_retry(const AttemptKey& key,
                                                         const Result& result, bool rejected) const;
    void learn_memory(const AttemptKey& key, const Result& result);

    bool resume_attempts();
    void preempt_to_resume(const AttemptKey& key);
    void resume_on_idle_cpus(Planner& planner);
    bool serve(QueueScan& scan, Planner& planner, bool full);
    void defer(const Candidate& candidate, QueueScan& scan, Planner& planner, bool within_depth);
    bool try_start(const Candidate& candidate, QueueScan& scan, Planner& planner);
    AttemptKey start_task(JobId id, Allocation allocation, bool prefetched);
    void warn(const Eviction& eviction, JobId for_job);
    void preempt_warned();
    void wake_at(Duration time);

    [[nodiscard]] std::int64_t count_waiting(const Shape& shape, NodeId node) const;
    [[nodiscard]] bool prefetch_blocks_lending(const Lenders& lenders) const;
    bool start_on_loan(JobId id, Planner& planner, Lenders::Tier tier);
    bool resume_on_loan(const Lenders& all, Lenders::Tier tier);
    bool serve_borrowers(Planner& planner);

    bool start_prefetched(QueueScan& scan);
    bool prefetch(Shape& shape, QueueScan& scan, const Lenders& lenders);

    ClusterState cluster_;
    std::vector<Transition> transitions_;
    std::vector<Order> orders_;
    std::vector<Order> held_signals_;  // These wait for nodes that are offline.
    // Workers keep these results until all have arrived, so they need not be stored.
    std::map<AttemptKey, std::map<NodeId, Part>> parts_;
    std::vector<PromisedStart> promises_;
    std::optional<Duration> next_pass_;
    Duration next_full_pass_{};  // No full pass runs before this time.
    bool pass_again_ = false;
    bool prefetch_enabled_ = true;
};

// Attempts with equal slots can replace each other. The slot is empty if that is not possible.
std::string slot_of(const Allocation& allocation);

}  // namespace rmgr
