// The rules of one scheduling pass. Every policy is the same loop: in turn, a task starts if it
// fits around all that is promised, or else is promised its earliest start while its queue has
// promises left to give. The planner changes nothing; the engine acts on what it says, and `why`
// reports it. borrowing.cpp has the rules for jobs that run on the CPUs of others.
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

// A shape's promises belong to its tasks in order: the earliest to the first.
struct PromisedStart {
    std::shared_ptr<Shape> shape;
    Booking booking;
};

// Keeps a task from starting, whatever is free.
struct Restriction {
    std::optional<Cap> cap;
    std::optional<JobId> behind;  // not set: it is the first that the cap holds back
    bool whole_lane = false;
};

// An attempt that has to make way, and when to warn it.
struct Eviction {
    AttemptKey key;
    Duration warn_at{};
};

// Of an attempt that is to resume. One of a preemptible queue does not: it waits for idle CPUs.
bool goes_before_the_line(const ClusterState& cluster, const AttemptKey& key);
// The nodes of such attempts, each with its first. Nothing starts there.
std::map<NodeId, AttemptKey> awaited_nodes(const ClusterState& cluster);

class Planner {
public:
    // The promises of the last pass stand against all but a higher priority.
    Planner(const ClusterState& cluster, std::vector<PromisedStart> earlier);

    [[nodiscard]] std::optional<Restriction> restriction(const Demand& demand) const;
    // Moves the walk on, and says why, if the turn is barred.
    std::optional<Restriction> pass_over(QueueScan& scan, const Candidate& candidate);
    // Whether that has left the rest of a lane out only because of `depth`. It does not if the pass
    // is a full one.
    [[nodiscard]] bool has_cut_a_lane() const { return has_cut_a_lane_; }
    void make_full() { full_ = true; }

    // For each turn that is not barred: this, `place_now`, and one of the four after that.
    void begin_candidate(const Candidate& candidate);
    std::optional<Allocation> place_now(const Demand& demand);
    void note(const AttemptKey& started);
    // Promises it a start if it may have one, and moves the walk on.
    std::vector<Eviction> defer(QueueScan& scan, const Candidate& candidate);
    // The pass ends here, and the turn keeps what it was promised before.
    void leave_candidate();
    // Likewise, but the walk goes on to the next shape.
    void skip(QueueScan& scan, const Candidate& candidate);

    [[nodiscard]] const Lenders& lenders() const { return lenders_; }
    // Where it could start now with their CPUs. To end a deadlock it may delay a promise.
    std::optional<Allocation> borrow(const Demand& demand, const AttemptKeys& lenders,
                                     bool only_in_deadlock);

    // For an attempt of a preemptible queue that waits to resume.
    bool has_idle_room(const AttemptKey& key);
    // False if no task could start now, whatever its turn.
    [[nodiscard]] bool has_room() const;
    // Whether it could start as soon as preemptible jobs have made way.
    bool could_preempt(const Demand& demand);
    // Earlier promises that no turn has claimed, and that may have kept a task from starting.
    [[nodiscard]] bool has_unclaimed() const { return !earlier_.empty(); }
    // Whether a job with no time limit has to keep out of the way.
    [[nodiscard]] bool is_overdue() const {
        return overdue_ || (earlier_overdue_ && has_unclaimed());
    }
    // The first job that holds a promise.
    [[nodiscard]] std::optional<JobId> first_promised() const;
    // With `cut_short`, earlier promises that the pass did not come to are kept.
    std::vector<PromisedStart> take_promises(bool cut_short);

private:
    // A queue has promises to give for each kind of thing that its jobs wait for.
    using Wait = std::pair<const Queue*, std::string>;
    struct Opening {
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
    [[nodiscard]] Opening opening_of(NodeId id) const;
    std::vector<Opening>& openings();
    std::optional<Share> place_on(NodeId node, const Demand& demand,
                                  std::optional<Duration> length);
    std::optional<Booking> earliest(const Candidate& candidate);
    std::optional<Booking> earliest_on_loan(const Candidate& candidate, Duration length);
    [[nodiscard]] bool is_deadlocked(NodeId node, const AttemptKeys& lenders) const;
    bool keeps_reservations(NodeId node, const Demand& demand, const Demand& remainder,
                            const AttemptKeys& lenders);
    bool keeps_promises(NodeId node, const Demand& remainder);
    bool make_way(Booking& booking, const Demand& demand, std::vector<Eviction>& evictions);
    bool make_way_on_each(Booking& booking, const Demand& demand, std::vector<Eviction>& evictions);
    void close_behind(const Candidate& candidate);
    void weigh(const Candidate& candidate, const Booking& booking);
    void drop_earlier(const Candidate* for_candidate = nullptr);
    [[nodiscard]] Duration waited(const Candidate& candidate) const;

    const ClusterState* cluster_;
    Timeline with_promises_;
    Timeline at_worst_;
    Lenders lenders_;
    std::map<NodeId, AttemptKey> awaited_;
    std::optional<std::vector<Opening>> openings_;

    std::unordered_map<const Shape*, std::deque<PromisedStart>> earlier_;
    std::optional<PromisedStart> own_earlier_;  // of the current turn
    std::vector<PromisedStart> promises_;
    std::optional<JobId> first_promised_;
    std::unordered_map<const Shape*, Duration> last_start_;
    std::map<Wait, std::int64_t> promised_;
    std::unordered_map<const CapUsage*, std::vector<std::pair<Duration, CapUsage>>>
        promised_holdings_;
    std::set<const Subqueue*> promised_lanes_;
    std::int64_t failed_searches_ = 0;
    std::set<AttemptKey> evicted_;

    std::map<Wait, JobId> closed_;
    std::map<std::pair<const CapUsage*, CapKind>, JobId> held_back_;
    std::unordered_map<const Subqueue*, std::int64_t> passed_over_;
    bool full_ = false;
    bool has_cut_a_lane_ = false;
    bool firm_ = false;     // a promise has been made that no prediction may put at risk
    bool overdue_ = false;  // a promised job has waited out the grace
    bool earlier_overdue_ = false;
    std::set<NodeId> overdue_nodes_;
};

// For the next task of a job that is in line.
std::optional<Duration> promised_start(const ClusterState& cluster,
                                       std::span<const PromisedStart> promises, JobId id);

}  // namespace rmgr
