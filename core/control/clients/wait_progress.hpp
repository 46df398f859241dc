// The progress of the jobs of one `wait`. It is read from the storage once, and then follows each
// batch at a cost that depends only on that batch.
#pragma once

#include <map>

#include "core/control/context/state.hpp"
#include "core/messages/jobs.hpp"

namespace rmgr::control {

class WaitProgress {
public:
    WaitProgress(State& state, const message::Wait& request);

    void follow(const BatchSummary& batch, const ClusterState& cluster);
    [[nodiscard]] bool is_done() const { return remaining_.empty(); }
    [[nodiscard]] const RangeSet& remaining() const { return remaining_; }
    [[nodiscard]] bool has_news() const {
        return !news_.unsuccessful.empty() || (wants_progress_ && has_progressed_);
    }
    message::WaitUpdate take_news();

private:
    // These are the awaited tasks of an array that is not awaited as a whole.
    struct Part {
        RangeSet positions;
        TaskCounts counts;
    };

    void add_part(State& state, JobId id, const RangeSet& positions);
    void add_ended(State& state, RangeSet::Range ids);
    void add_counts(TaskCounts counts);
    void follow(const TaskEnding& ending);
    void end(JobId id, bool succeeded);

    RangeSet remaining_;
    RangeSet arrays_;
    std::map<JobId, Part> parts_;
    message::WaitUpdate news_;
    bool wants_progress_;
    bool has_progressed_ = false;
};

}  // namespace rmgr::control
