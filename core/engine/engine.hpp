// Turns what happens into decisions. Each call leaves transitions to store and orders for workers;
// the caller must store the first before it sends the second. Orders may be lost at any time: when
// a node joins, what it knows is compared with the ledger, and what is missing is ordered again.
//
// engine.cpp has what users ask, results.cpp what workers report, absences.cpp what follows
// when a node is away, scheduling.cpp what starts, lending.cpp what starts on the CPUs of a job
// that waits for it, and ahead.cpp what is handed over ahead of time.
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

// The tasks of an unfinished job that a change is meant for.
struct Scope {
    JobId job = 0;
    std::optional<RangeSet> positions;  // not set: all
    std::vector<JobState> states;       // none: any

    [[nodiscard]] bool has(JobState state) const;
};

class Engine {
public:
    explicit Engine(ClusterState cluster = ClusterState{}) : cluster_(std::move(cluster)) {}

    [[nodiscard]] const ClusterState& cluster() const { return cluster_; }
    void advance(Now now) { cluster_.advance(now); }

    // From users.
    void submit(JobId id, SchedulingSpec plan, bool held);
    // For tasks whose dependency could no longer be met by the time they were submitted.
    void skip(JobId id, const RangeSet& positions, const std::string& why);
    ChangeResult hold(const Scope& scope);
    ChangeResult release(const Scope& scope);
    ChangeResult pause(const Scope& scope);
    ChangeResult resume(const Scope& scope);
    ChangeResult cancel(const Scope& scope, const std::optional<std::string>& why = {});
    ChangeResult signal(const Scope& scope, std::int64_t number, SignalReach reach);
    // Ends running tasks, which then wait to run again. That counts as no failure.
    ChangeResult requeue(const Scope& scope, bool held);
    // A new plan for the job, if given, and new notes for some of its tasks.
    void edit(JobId id, std::optional<SchedulingSpec> plan, TaskNotes notes, std::string what);
    // Brings back a job that has ended, ready for `retry`, which must follow.
    void reopen(JobId id, const SchedulingSpec& plan, const TaskCounts& counts);
    // `notes` give the next attempt's number for those that have run before.
    void retry(JobId id, const RangeSet& positions, JobState ended_as, TaskNotes notes);
    void drain(NodeId node, Drain drain);
    void reserve(Reservation reservation);
    void unreserve(std::int64_t id) { cluster_.unreserve(id); }
    void configure(Policies policies);

    // From workers. `known` are the attempts that the node has accepted and not forgotten. If its
    // record is not `complete`, as after a reboot, any other attempt may have run and is lost.
    void describe_node(NodeId node, NodeSpec spec) {
        cluster_.describe_node(node, std::move(spec));
    }
    void set_pool_counts(Counts counted) { cluster_.set_pool_counts(std::move(counted)); }
    void set_load(NodeId node, double load) { cluster_.set_load(node, load); }
    // A measured card with no reading is not given out.
    void read_gpus(NodeId node, std::vector<GpuReading> readings) {
        cluster_.set_readings(node, std::move(readings));
    }
    void node_joined(NodeId node, std::span<const AttemptKey> known, bool complete);
    void node_left(NodeId node) { cluster_.set_online(node, false); }
    void attempt_ended(NodeId node, const AttemptKey& key, Result result,
                       const std::optional<AttemptKey>& successor = {});
    // Its node would not start it. That is no fault of the job's, which waits again.
    void attempt_rejected(NodeId node, const AttemptKey& key, Result result);
    void attempt_returned(const AttemptKey& key);

    // For a node that is not there for the time being.
    void set_absence(NodeId node, std::optional<std::string> absence);
    // Its owner is back: its attempts pause, and resume by themselves once it is present again.
    void yield(NodeId node, const std::string& why);
    // Its owner has stayed: those that may run again are queued again, with no retry used.
    void move_away(NodeId node);
    // It has been silent for so long that its leased attempts have been ended there.
    void lease_expired(NodeId node);
    // An admin says that it is not coming back. What is leased waits for its lease all the same.
    void give_up(NodeId node);
    void remove_node(NodeId node);
    // For an engine that replaces `earlier`: what only workers could tell it.
    void inherit_reports(Engine&& earlier) { parts_ = std::move(earlier).parts_; }

    // Before each pass, since waits are not stored.
    void set_waits(Waits waits);
    // One pass over the line; planner.hpp has its rules.
    void schedule();
    // When, on the steady clock, another pass is due though nothing else has happened.
    [[nodiscard]] std::optional<Duration> next_pass() const { return next_pass_; }
    // Likewise by the calendar, when a reservation begins or ends.
    [[nodiscard]] std::optional<WallTime> next_date() const;
    [[nodiscard]] const std::vector<PromisedStart>& promises() const { return promises_; }
    // Takes back every task that was handed to a worker ahead of time.
    void recall();
    void disable_prefetch() { prefetch_enabled_ = false; }

    std::vector<Transition> take_transitions() { return std::exchange(transitions_, {}); }
    // Once the transitions are stored.
    std::vector<Order> take_orders();

private:
    // How an attempt on several nodes has ended on one of them.
    struct Part {
        Result result;
        bool rejected = false;
        bool unreachable = false;  // the node reported nothing, so the result is our own
    };

    void emit(Event event);
    bool emit_for(const RangeSet& tasks, JobId id, EventKind kind,
                  std::optional<std::string> detail = {});
    void emit_for(const AttemptKey& key, Event event);
    void order(Order order);
    void order_desired_state(const AttemptKey& key);

    [[nodiscard]] RangeSet waiting_in(const Scope& scope,
                                      std::initializer_list<JobState> states) const;
    [[nodiscard]] std::vector<AttemptKey> attempts_in(const Scope& scope, bool prefetched) const;
    bool redirect(const Scope& scope, JobState state, std::initializer_list<JobState> from);

    [[nodiscard]] DesiredState desired_state_for(const AttemptKey& key) const;
    [[nodiscard]] bool has_retries_left(const AttemptKey& key) const;
    void gather(NodeId node, const AttemptKey& key, Part part);
    [[nodiscard]] Result combined(const AttemptKey& key) const;
    void lose(NodeId node, const AttemptKey& key, std::string_view why, bool unreachable);
    void take_over(const AttemptKey& key);
    void end(const AttemptKey& key, Part whole);
    [[nodiscard]] std::optional<TaskNote> note_for_retry(const AttemptKey& key,
                                                         const Result& result, bool rejected) const;
    void learn_memory(const AttemptKey& key, const Result& result);

    bool resume_attempts();
    void make_way_to_resume(const AttemptKey& key);
    void resume_on_idle_cpus(Planner& planner);
    bool serve(QueueScan& scan, Planner& planner, bool full);
    void put_off(const Candidate& candidate, QueueScan& scan, Planner& planner, bool within_depth);
    bool try_start(const Candidate& candidate, QueueScan& scan, Planner& planner);
    AttemptKey start_task(JobId id, Allocation allocation, bool prefetched);
    void warn(const Eviction& eviction, JobId for_job);
    void preempt_the_warned();
    void wake_at(Duration time);

    [[nodiscard]] std::int64_t count_waiting(const Shape& shape, NodeId node) const;
    [[nodiscard]] bool is_ahead_in_the_way(const Lenders& lenders) const;
    bool start_on_loan(JobId id, Planner& planner, Lenders::Circle circle);
    bool resume_on_loan(const Lenders& all, Lenders::Circle circle);
    bool serve_borrowers(Planner& planner);

    bool promote(QueueScan& scan);
    bool prefetch(Shape& shape, QueueScan& scan, const Lenders& lenders);

    ClusterState cluster_;
    std::vector<Transition> transitions_;
    std::vector<Order> orders_;
    std::vector<Order> held_signals_;  // for nodes that are offline
    // Workers keep these until all have come, so they need not be stored.
    std::map<AttemptKey, std::map<NodeId, Part>> parts_;
    std::vector<PromisedStart> promises_;
    std::optional<Duration> next_pass_;
    Duration next_full_pass_{};  // at the earliest
    bool pass_again_ = false;
    bool prefetch_enabled_ = true;
};

// Equal for attempts of which one can take over from another; empty for those that cannot.
std::string slot_of(const Allocation& allocation);

}  // namespace rmgr
