// The unfinished jobs, the nodes, and what is booked on them. Jobs and bookings change only in
// `apply`.
//
// cluster_state.cpp has `apply`. readiness.cpp finds the task of a job that may start next.
// run_accounting.cpp tracks running attempts, and loans.cpp the CPUs that they lend.
// reconfiguration.cpp applies changes to nodes and policies.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "core/pool/reservation.hpp"
#include "core/state/live_job.hpp"

namespace rmgr {

// The planner assumes that a task without a time limit runs this long, which exceeds every limit.
constexpr Duration open_ended = longest_duration + std::chrono::days{3650};

// Summarises what an attempt holds on one node, so that the planner rarely needs the full attempt.
struct Occupancy {
    Duration end{};  // This is the latest possible end, on the steady clock.
    Duration expected_end{};
    std::int64_t cpus = 0;  // Borrowed CPUs are not counted.
    Bytes memory = 0;
    bool adaptive = false;
    bool plain = false;  // The attempt runs, is not preemptible, and has a plain share.
    AttemptKey key;
};

// Maps each running attempt to the jobs that it waits for.
using Waits = std::map<AttemptKey, RangeSet>;

struct Loan {
    AttemptKey lender;
    AttemptKey borrower;
    NodeId node = 0;
    std::int64_t cpus = 0;
};

class ClusterState {
public:
    explicit ClusterState(Now now = {}, Policies policies = {})
        : now_(now), pending_(std::move(policies)) {}

    Transition apply(Event event);

    // These functions load stored state. Jobs must come in the order of their ids, each before its
    // attempts.
    void restore(JobId id, const SchedulingSpec& spec, Tasks tasks, const TaskNotes& notes = {},
                 std::optional<WallTime> submitted_at = {});
    void restore(const AttemptKey& key, const Attempt& attempt);
    void restore(const Association& association, double balance, WallTime at);
    [[nodiscard]] Predictor& predictor() { return predictor_; }

    void configure(Policies policies);
    void reserve(Reservation reservation);
    void unreserve(std::int64_t id);
    void describe_node(NodeId id, NodeSpec spec);
    void set_pool_counts(Counts counted);
    void set_drain(NodeId id, Drain drain);
    void set_load(NodeId id, double load);
    void set_online(NodeId id, bool online);
    void set_absence(NodeId id, std::optional<std::string> absence);
    // The node must have no attempts. Its reservations are removed too.
    void remove_node(NodeId id);
    void set_readings(NodeId id, std::vector<GpuReading> readings) {
        pool_.set_readings(id, std::move(readings));
    }

    // This also ends the loans of attempts that no longer wait.
    void set_waits(Waits waits);
    // Lends as many CPUs as the lender can spare and the borrower still needs.
    void lend(const AttemptKey& lender, const AttemptKey& borrower);
    [[nodiscard]] const Waits& waits() const { return waits_; }
    [[nodiscard]] const std::vector<Loan>& loans() const { return loans_; }
    // A pinned lender can lend only the CPUs to which the borrower is `pinned`.
    [[nodiscard]] std::int64_t lendable(const AttemptKey& lender, NodeId node,
                                        const RangeSet* pinned) const;

    // Sets the time. It must be called again by the times that the next two functions return.
    void advance(Now now);
    [[nodiscard]] std::optional<WallTime> next_begin() const;
    [[nodiscard]] std::optional<Duration> next_retry() const;

    [[nodiscard]] Now now() const { return now_; }
    [[nodiscard]] const Pool& pool() const { return pool_; }
    [[nodiscard]] const PendingQueue& pending() const { return pending_; }
    [[nodiscard]] const Policies& policies() const { return pending_.policies(); }
    // The reservations that have not ended are sorted by their beginning.
    [[nodiscard]] const std::vector<Reservation>& reservations() const { return reservations_; }
    [[nodiscard]] const std::unordered_map<JobId, Job>& jobs() const { return jobs_; }
    [[nodiscard]] const Job* find(JobId id) const;
    // Counts the unfinished jobs in each state.
    [[nodiscard]] const TaskCounts& job_counts() const { return job_counts_; }
    [[nodiscard]] std::int64_t job_count_of(const std::string& user) const;

    [[nodiscard]] const std::map<AttemptKey, Attempt>& attempts() const { return attempts_; }
    [[nodiscard]] std::vector<AttemptKey> attempts_of(JobId id) const;
    [[nodiscard]] Position position_of(const AttemptKey& key) const;
    // Returns null for an attempt that an earlier broker started.
    [[nodiscard]] Shape* shape_of(const AttemptKey& key) const;
    [[nodiscard]] const std::set<AttemptKey>& resuming() const { return resuming_; }
    // They are in the order of dispatch. Those on offline nodes are left out, so that nothing waits
    // for them.
    [[nodiscard]] const std::vector<AttemptKey>& prefetched() const { return prefetched_; }
    [[nodiscard]] std::vector<AttemptKey> attempts_on(NodeId node) const;
    [[nodiscard]] bool is_on(const AttemptKey& key, NodeId node) const;
    // Returns a node of the attempt that is unreachable or in use by its owner, or else null.
    [[nodiscard]] const Node* absent_node_of(const AttemptKey& key) const;
    [[nodiscard]] bool is_recalling() const;
    // A resuming attempt goes before all pending jobs, unless it is preemptible or on an absent
    // node.
    [[nodiscard]] bool resumes_first(const AttemptKey& key) const;
    // Returns the first resuming attempt that `resumes_first`.
    [[nodiscard]] std::optional<AttemptKey> first_to_resume() const;
    [[nodiscard]] const std::set<AttemptKey>& warned() const { return warned_; }
    [[nodiscard]] std::int64_t preemptible_count() const { return preemptible_count_; }

    // They are sorted by end.
    [[nodiscard]] std::span<const Occupancy> occupancies_on(NodeId node) const;
    [[nodiscard]] Duration time_run(const AttemptKey& key) const;
    [[nodiscard]] Consumption consumption(const AttemptKey& key) const;  // This is per second.
    [[nodiscard]] std::optional<Duration> prediction_for(const Demand& demand) const {
        return predictor_.predict(demand.subqueue->owner.user, demand.similarity, demand.request);
    }

    // Returns the first pending task that waits only for resources.
    [[nodiscard]] std::optional<Position> next_task(const Job& job) const;
    [[nodiscard]] bool waits_for(const Dependency& dependency) const;
    // Returns the unfinished jobs that depend on tasks of `parent`, or else on it as a whole.
    [[nodiscard]] std::vector<std::pair<JobId, Dependency>> dependents(JobId parent,
                                                                       bool on_tasks) const;

private:
    struct RunAccounting {
        std::shared_ptr<Shape> shape;
        Duration since{};  // This is its start on the steady clock, moved later by each pause.
        std::optional<Duration> prediction;
        double rate = 0;  // It is being charged this much per second.
    };

    std::shared_ptr<Shape> shape_for(const Job& job, Subqueue& subqueue, const Request& request);
    void adopt(JobId id, Job& job, const SchedulingSpec& spec);
    void link(JobId id, const Job& job, bool linked);
    void take_notes(JobId id, Job& job, const TaskNotes& notes);
    void apply_to_tasks(const Event& event, Job& job);
    void apply_to_attempt(const Event& event, const AttemptKey& key, Job& job);
    void begin_attempt(const Event& event, const AttemptKey& key, Job& job);
    void change_attempt(const Event& event, const AttemptKey& key, const Job& job);
    void index_attempt(const AttemptKey& key);
    void remove_attempt(const AttemptKey& key, const std::optional<Result>& result);

    [[nodiscard]] std::int64_t borrowed(const AttemptKey& borrower, NodeId node) const;
    void end_loans(const std::function<bool(const Loan&)>& ends);
    void end_loans_of(const AttemptKey& key);
    void keep_others_pinned(const Allocation& released);

    void occupy(const AttemptKey& key, std::int64_t sign);
    void occupy_all(JobId id, std::int64_t sign);
    UsageRecord finish_accounting(const AttemptKey& key, const Result& result);

    bool dequeue(JobId id, Job& job);  // Returns false if the job was not queued.
    void enqueue(JobId id, Job& job, bool was_queued);
    void reconsider(JobId id);
    void reconsider_dependents(JobId parent, bool on_tasks);
    [[nodiscard]] std::optional<TaskId> unfinished_through(JobId id, TaskId number) const;

    Now now_;
    Pool pool_;
    PendingQueue pending_;
    std::unordered_map<JobId, Job> jobs_;
    TaskCounts job_counts_;
    Counts jobs_by_user_;
    std::map<AttemptKey, Attempt> attempts_;
    std::map<AttemptKey, RunAccounting> accounting_;
    std::unordered_map<NodeId, std::vector<Occupancy>> occupancies_;
    std::int64_t preemptible_count_ = 0;
    Predictor predictor_;
    std::vector<Reservation> reservations_;
    std::set<AttemptKey> warned_;
    std::set<AttemptKey> resuming_;
    std::vector<AttemptKey> prefetched_;
    Waits waits_;
    std::vector<Loan> loans_;
    // Each entry has the parent, `on_tasks`, the child, and an index into the child's dependencies.
    std::set<std::tuple<JobId, bool, JobId, std::size_t>> dependents_;
    std::set<std::pair<WallTime, JobId>> begins_;
    std::map<std::pair<JobId, Position>, Duration> back_off_ends_;
    std::set<std::tuple<Duration, JobId, Position>> back_offs_;
};

}  // namespace rmgr
