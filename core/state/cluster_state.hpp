// The unfinished jobs and what they have booked. `apply` is the one place where either changes.
//
// ledger.cpp has that. readiness.cpp works out which task of a job may start next, tenure.cpp what
// follows from the attempts that run, loans.cpp keeps the CPUs that they lend, and conditions.cpp
// takes changes to nodes and policies.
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

// Plans take a task with no time limit to run this long, which is longer than any limit.
constexpr Duration open_ended = longest_duration + std::chrono::days{3650};

// An attempt's time on one node, with as much as most plans need to know of it.
struct Occupancy {
    Duration end{};  // at the latest, on the steady clock
    Duration expected_end{};
    std::int64_t cpus = 0;  // without those that it has borrowed
    Bytes memory = 0;
    bool adaptive = false;
    bool plain = false;  // it runs, cannot be preempted, and holds only those amounts
    AttemptKey key;
};

// The jobs that each running attempt waits for.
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

    // For loading what earlier events left: jobs in the order of their ids, each before its
    // attempts.
    void restore(JobId id, const SchedulingSpec& plan, Tasks tasks, const TaskNotes& notes = {},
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
    // It must hold no attempt. Its reservations go with it.
    void remove_node(NodeId id);
    void set_readings(NodeId id, std::vector<GpuReading> readings) {
        pool_.set_readings(id, std::move(readings));
    }

    // Ends the loans of attempts that no longer wait.
    void set_waits(Waits waits);
    // As many CPUs as the one can spare and the other has not borrowed yet.
    void lend(const AttemptKey& lender, const AttemptKey& borrower);
    [[nodiscard]] const Waits& waits() const { return waits_; }
    [[nodiscard]] const std::vector<Loan>& loans() const { return loans_; }
    // A pinned lender has CPUs only for a borrower that is `pinned` to them.
    [[nodiscard]] std::int64_t lendable(const AttemptKey& lender, NodeId node,
                                        const RangeSet* pinned) const;

    // Lets time pass. The next two say when it next has to.
    void advance(Now now);
    [[nodiscard]] std::optional<WallTime> next_begin() const;
    [[nodiscard]] std::optional<Duration> next_retry() const;

    [[nodiscard]] Now now() const { return now_; }
    [[nodiscard]] const Pool& pool() const { return pool_; }
    [[nodiscard]] const PendingQueue& pending() const { return pending_; }
    [[nodiscard]] const Policies& policies() const { return pending_.policies(); }
    // Those that have not ended, by their beginning.
    [[nodiscard]] const std::vector<Reservation>& reservations() const { return reservations_; }
    [[nodiscard]] const std::unordered_map<JobId, Job>& jobs() const { return jobs_; }
    [[nodiscard]] const Job* find(JobId id) const;
    // The number of unfinished jobs in each state.
    [[nodiscard]] const TaskCounts& job_counts() const { return job_counts_; }
    [[nodiscard]] std::int64_t job_count_of(const std::string& user) const;

    [[nodiscard]] const std::map<AttemptKey, Attempt>& attempts() const { return attempts_; }
    [[nodiscard]] std::vector<AttemptKey> attempts_of(JobId id) const;
    [[nodiscard]] Position position_of(const AttemptKey& key) const;
    // Null for an attempt from before this broker.
    [[nodiscard]] Shape* shape_of(const AttemptKey& key) const;
    [[nodiscard]] const std::set<AttemptKey>& resuming() const { return resuming_; }
    // In their order. Those at a node that is offline are left out, so that nothing waits for it.
    [[nodiscard]] const std::vector<AttemptKey>& prefetched() const { return prefetched_; }
    [[nodiscard]] std::vector<AttemptKey> attempts_on(NodeId node) const;
    [[nodiscard]] bool is_on(const AttemptKey& key, NodeId node) const;
    // One of its nodes that is unreachable, or taken back by its owner.
    [[nodiscard]] const Node* absent_node_of(const AttemptKey& key) const;
    [[nodiscard]] bool is_recalling() const;
    // Of those that are resuming, one that is not preemptible and so goes before the whole line.
    [[nodiscard]] std::optional<AttemptKey> first_to_resume() const;
    [[nodiscard]] const std::set<AttemptKey>& warned() const { return warned_; }
    [[nodiscard]] std::int64_t preemptible_count() const { return preemptible_count_; }

    [[nodiscard]] std::span<const Occupancy> occupancies_on(NodeId node) const;  // by their end
    [[nodiscard]] Duration time_run(const AttemptKey& key) const;
    [[nodiscard]] Consumption consumption(const AttemptKey& key) const;  // in a second
    [[nodiscard]] std::optional<Duration> prediction_for(const Demand& demand) const {
        return predictor_.predict(demand.subqueue->owner.user, demand.similarity, demand.request);
    }

    // The first pending task that nothing but resources keeps from starting.
    [[nodiscard]] std::optional<Position> next_task(const Job& job) const;
    [[nodiscard]] bool waits_for(const Dependency& dependency) const;
    // Unfinished jobs that depend on `parent`: on its tasks, or else on it as a whole.
    [[nodiscard]] std::vector<std::pair<JobId, Dependency>> dependents(JobId parent,
                                                                       bool on_tasks) const;

private:
    struct RunAccounting {
        std::shared_ptr<Shape> shape;
        Duration since{};  // its start on the steady clock, had it never been paused
        std::optional<Duration> prediction;
        double rate = 0;  // at which it is being charged
    };

    std::shared_ptr<Shape> shape_for(const Job& job, Subqueue& subqueue, const Request& request);
    void adopt(JobId id, Job& job, const SchedulingSpec& plan);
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

    bool leave_line(JobId id, Job& job);  // false if it was not in line
    void enter_line(JobId id, Job& job, bool was_in_line);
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
    // Parent, whether on its tasks, child, and the place among the child's dependencies.
    std::set<std::tuple<JobId, bool, JobId, std::size_t>> dependents_;
    std::set<std::pair<WallTime, JobId>> begins_;
    std::map<std::pair<JobId, Position>, Duration> back_off_ends_;
    std::set<std::tuple<Duration, JobId, Position>> back_offs_;
};

}  // namespace rmgr
