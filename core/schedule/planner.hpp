// The rules of one scheduling pass. Every policy uses the same loop over the candidates. A task
// starts if it delays no promise. Otherwise it is promised its earliest start, if its queue has
// promises left. A promise is what Slurm calls a backfill reservation.
//
// The planner changes nothing: the engine acts on its answers, and `why` reports them.
// borrowing.cpp has the rules for jobs that run on the CPUs of others.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/schedule/lenders.hpp"
#include "core/schedule/queue_scan.hpp"
#include "core/schedule/timeline.hpp"

namespace rmgr {

// The promises of a shape belong to its tasks in order, so the first task has the earliest.
struct PromisedStart {
    std::shared_ptr<Shape> shape;
    Booking booking;
};

// A restriction keeps a task from starting even if resources are free.
struct Restriction {
    std::optional<Cap> cap;
    std::optional<JobId> behind;  // It is not set for the first job that a cap holds back.
    bool whole_subqueue = false;
};

// Names an attempt to preempt, and when to warn it.
struct Eviction {
    AttemptKey key;
    Duration warn_at{};
};

// Returns the nodes that are kept for resuming attempts, each with its first. Nothing starts there.
std::map<NodeId, AttemptKey> awaited_nodes(const ClusterState& cluster);

class Planner {
public:
    // `earlier` are the promises of the last pass. Only a higher priority can displace them.
    Planner(const ClusterState& cluster, std::vector<PromisedStart> earlier);

    [[nodiscard]] std::optional<Restriction> restriction(const Demand& demand) const;
    // If the candidate is restricted, this advances the scan and returns the restriction.
    std::optional<Restriction> skip_if_restricted(QueueScan& scan, const Candidate& candidate);
    // Returns true if the rest of a subqueue was skipped because of `depth`. A full pass skips
    // none.
    [[nodiscard]] bool has_hit_depth() const { return has_hit_depth_; }
    void make_full() { full_ = true; }

    // For each unrestricted candidate, call this, then `place_now`, and then one of the next four.
    void begin_candidate(const Candidate& candidate);
    std::optional<Allocation> place_now(const Demand& demand);
    void note(const AttemptKey& started);
    // Promises the candidate a start if it may have one, and advances the scan.
    std::vector<Eviction> defer(QueueScan& scan, const Candidate& candidate);
    // Ends the pass here. The candidate keeps its earlier promise.
    void leave_candidate();
    // Lets the candidate keep its earlier promise, and advances the scan to the next shape.
    void skip(QueueScan& scan, const Candidate& candidate);

    [[nodiscard]] const Lenders& lenders() const { return lenders_; }
    // Places the demand on the lenders' CPUs. It may delay a promise only to end a deadlock.
    std::optional<Allocation> borrow(const Demand& demand, const AttemptKeys& lenders,
                                     bool only_in_deadlock);

    // Returns true if a paused attempt of a preemptible queue can resume without delaying others.
    bool has_idle_room(const AttemptKey& key);
    // Returns false if no node has a free CPU.
    [[nodiscard]] bool has_room() const;
    // Returns true if the demand could start as soon as preemptible jobs have been evicted.
    bool could_preempt(const Demand& demand);
    // Returns true if no candidate has claimed some earlier promise, which may have blocked a task.
    [[nodiscard]] bool has_unclaimed() const { return !earlier_.empty(); }
    // Returns true if jobs without a time limit may no longer pass the promised jobs.
    [[nodiscard]] bool is_overdue() const {
        return overdue_ || (earlier_overdue_ && has_unclaimed());
    }
    [[nodiscard]] std::optional<JobId> first_promised() const;
    // With `cut_short`, the earlier promises that the pass did not reach are kept too.
    std::vector<PromisedStart> take_promises(bool cut_short);

private:
    // A queue's promises are counted separately for each kind of resource that its jobs wait for.
    using Wait = std::pair<const Queue*, std::string>;
    struct FreeNode {
        NodeId node = 0;
        std::int64_t cpus = 0;
        Bytes memory = 0;
        bool gpus = false;
    };

    [[nodiscard]] Wait wait_of(const Demand& demand) const;
    [[nodiscard]] bool may_promise(const Candidate& candidate) const;
    [[nodiscard]] std::optional<Duration> length_of(const Demand& demand) const;
    [[nodiscard]] CapUsage with_promised(const CapUsage& held, Duration until) const;
    [[nodiscard]] std::optional<Cap> cap_on(const Demand& demand, Duration until) const;
    [[nodiscard]] FreeNode free_part_of(NodeId id) const;
    std::vector<FreeNode>& free_nodes();
    std::optional<Share> place_on(NodeId node, const Demand& demand,
                                  std::optional<Duration> length);
    std::optional<Booking> earliest(const Candidate& candidate);
    std::optional<Booking> earliest_on_loan(const Candidate& candidate, Duration length);
    [[nodiscard]] bool is_deadlocked(NodeId node, const AttemptKeys& lenders) const;
    bool keeps_reservations(NodeId node, const Demand& demand, const Demand& remainder,
                            const AttemptKeys& lenders);
    bool keeps_promises(NodeId node, const Demand& remainder);
    bool choose_evictions(Booking& booking, const Demand& demand, std::vector<Eviction>& evictions);
    bool choose_evictions_on_all(Booking& booking, const Demand& demand,
                                 std::vector<Eviction>& evictions);
    void block_later_jobs(const Candidate& candidate);
    void note_promise(const Candidate& candidate, const Booking& booking);
    void drop_earlier(const Candidate* for_candidate = nullptr);
    [[nodiscard]] Duration waited(const Candidate& candidate) const;

    const ClusterState* cluster_;
    Timeline with_promises_;
    Timeline at_worst_;
    Lenders lenders_;
    std::map<NodeId, AttemptKey> awaited_;
    std::optional<std::vector<FreeNode>> free_nodes_;

    std::unordered_map<const Shape*, std::deque<PromisedStart>> earlier_;
    std::optional<PromisedStart> own_earlier_;  // The last pass gave this to the current candidate.
    std::vector<PromisedStart> promises_;
    std::optional<JobId> first_promised_;
    std::unordered_map<const Shape*, Duration> last_start_;
    std::map<Wait, std::int64_t> promised_;
    std::unordered_map<const CapUsage*, std::vector<std::pair<Duration, CapUsage>>>
        promised_cap_usage_;
    std::set<const Subqueue*> promised_subqueues_;
    std::int64_t failed_searches_ = 0;
    std::set<AttemptKey> evicted_;

    std::map<Wait, JobId> blocked_by_;
    std::map<std::pair<const CapUsage*, CapKind>, JobId> held_back_;
    std::unordered_map<const Subqueue*, std::int64_t> skipped_;
    bool full_ = false;
    bool has_hit_depth_ = false;
    bool firm_ = false;     // A promise has been made that no prediction may put at risk.
    bool overdue_ = false;  // A promised job has waited for longer than `pass_grace`.
    bool earlier_overdue_ = false;
    std::set<NodeId> overdue_nodes_;
};

// Returns the start that is promised to the next task of a queued job.
std::optional<Duration> promised_start(const ClusterState& cluster,
                                       std::span<const PromisedStart> promises, JobId id);

}  // namespace rmgr
