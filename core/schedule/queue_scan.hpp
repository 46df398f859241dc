// Visits the waiting tasks in the order in which they are served: preemptible queues last, and then
// by queue priority, job priority, fair share and age. Under `adaptive`, short jobs count as older,
// and a job that has waited for longer than `ageing` goes before fair share.
//
// A scan holds ranks instead of iterators, so tasks may start while it runs.
#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/state/cluster_state.hpp"

namespace rmgr {

struct Candidate {
    Shape* shape = nullptr;
    Rank rank;
    std::int64_t tasks_before = 0;  // This many earlier tasks of the job have been planned.
    bool aged = false;
    Duration due{};
};

class QueueScan {
public:
    explicit QueueScan(const ClusterState& cluster);

    // Returns the current candidate, or nothing at the end. Each of the next five calls advances
    // the scan.
    std::optional<Candidate> peek();
    // A task of `job`, which is the first of its shape, has left the pending queue.
    void started(JobId job);
    // The task stays queued, and the scan assumes that its owner is charged for a run of this
    // length.
    void planned(Duration length);
    void skip_job();
    void skip_shape();
    void skip_subqueue();

    // Returns true if any shape other than the current candidate's is still to come.
    [[nodiscard]] bool has_other_shapes() const;
    // Returns true if the current candidate comes before this job.
    [[nodiscard]] bool precedes(JobId id, Shape& shape) const;

private:
    using Key = std::tuple<bool, std::int64_t, std::int64_t, bool, double, double, Duration, JobId>;
    struct Cursor {
        const Subqueue* subqueue = nullptr;
        std::vector<Candidate> candidates;  // This is a heap.
        std::optional<Rank> fed_through;
        std::int64_t unvisited = 0;  // This many of the heads that were fed are still to come.
    };
    struct Entry {
        Key key;
        std::size_t cursor = 0;
        std::int64_t version = 0;
    };

    [[nodiscard]] Candidate candidate_of(Shape& shape, Rank rank) const;
    [[nodiscard]] Key key_of(const Candidate& candidate) const;
    [[nodiscard]] double usage_per_weight(const UsageMeter& meter) const;
    void feed(Cursor& cursor);
    void push_cursor(std::size_t cursor);
    Candidate take();
    void advance(Candidate candidate);

    const ClusterState* cluster_;
    bool shares_matter_;
    std::vector<Cursor> cursors_;
    std::vector<Entry> entries_;  // This is a heap of all cursors but the current one.
    std::optional<std::size_t> current_;
    std::int64_t version_ = 0;  // It rises whenever someone's usage changes.
    std::unordered_set<const Shape*> visited_;
    std::unordered_map<const UsageMeter*, double> planned_;
};

// Counts the tasks of the job that could start in this shape, if there were room.
std::int64_t queued_tasks(const ClusterState& cluster, const Shape& shape, Rank rank);

}  // namespace rmgr
