// Goes through the waiting tasks in the order in which they are served: preemptible queues last,
// then by the queue's priority, the job's priority, fair share, and age. Under `adaptive`, short
// jobs count as older, and one that has waited out the ageing goes before fair share.
//
// It holds ranks and no iterators, so tasks may start meanwhile.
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
    std::int64_t tasks_before = 0;  // of the same job, that were planned
    bool aged = false;
    Duration due{};
};

class QueueScan {
public:
    explicit QueueScan(const ClusterState& cluster);

    // Not set at the end. One of the next five calls moves on from it.
    std::optional<Candidate> peek();
    // A task of `job`, the first of the shape, has left the line.
    void started(JobId job);
    // It stays in line, and its owner is taken to be charged for a run of this length.
    void planned(Duration length);
    void skip_job();
    void skip_shape();
    void skip_lane();

    // Whether any shape is yet to come, other than that of the current turn.
    [[nodiscard]] bool has_other_shapes() const;
    // Whether the current turn comes before this job's would.
    [[nodiscard]] bool precedes(JobId id, Shape& shape) const;

private:
    using Key = std::tuple<bool, std::int64_t, std::int64_t, bool, double, double, Duration, JobId>;
    struct Cursor {
        const Subqueue* subqueue = nullptr;
        std::vector<Candidate> candidates;  // a heap
        std::optional<Rank> fed_through;
        std::int64_t unvisited = 0;  // of the heads that were fed
    };
    struct Entry {
        Key key;
        std::size_t cursor = 0;
        std::int64_t version = 0;
    };

    [[nodiscard]] Candidate candidate_of(Shape& shape, Rank rank) const;
    [[nodiscard]] Key key_of(const Candidate& candidate) const;
    [[nodiscard]] double standing(const UsageMeter& meter) const;
    void feed(Cursor& cursor);
    void enlist(std::size_t cursor);
    Candidate take();
    void go_on(Candidate candidate);

    const ClusterState* cluster_;
    bool shares_matter_;
    std::vector<Cursor> cursors_;
    std::vector<Entry> entries_;  // a heap, without the current cursor
    std::optional<std::size_t> current_;
    std::int64_t version_ = 0;  // of the standings
    std::unordered_set<const Shape*> visited_;
    std::unordered_map<const UsageMeter*, double> planned_;
};

// How many of the job's tasks could follow one another in this shape, were there room.
std::int64_t tasks_in_line(const ClusterState& cluster, const Shape& shape, Rank rank);

}  // namespace rmgr
