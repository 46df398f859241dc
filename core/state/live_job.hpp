// An unfinished job in memory. There may be millions, so what most jobs lack is kept apart.
#pragma once

#include <memory>

#include "core/state/event.hpp"
#include "core/state/pending_queue.hpp"

namespace rmgr {

class Job {
public:
    Tasks tasks;

    [[nodiscard]] const Request& request() const { return shape_->request; }
    [[nodiscard]] const Request& request_at(Position position) const;
    [[nodiscard]] const Rules& rules() const { return details().rules; }
    [[nodiscard]] const Numbering& numbering() const { return details().numbering; }
    [[nodiscard]] bool is_array() const { return details().array; }
    [[nodiscard]] bool is_attached() const { return details().attached; }
    [[nodiscard]] const TaskNotes& notes() const { return details().notes; }
    [[nodiscard]] TaskNote note_at(Position position) const;
    // Pending tasks whose back-off has not ended.
    [[nodiscard]] const RangeSet& backing_off() const { return details().backing_off; }
    [[nodiscard]] Subqueue& subqueue() const { return *shape_->subqueue; }
    [[nodiscard]] SimilarityKey similarity() const { return similarity_; }
    // That of its next task.
    [[nodiscard]] Shape* queued_shape() const {
        return (details().queued_as ? details().queued_as : shape_).get();
    }
    [[nodiscard]] bool is_parked() const { return queued_shape()->parked; }
    // Since when, on the steady clock, it has been in line.
    [[nodiscard]] Duration waiting_since() const { return waiting_since_; }
    // Its tasks that have an attempt.
    [[nodiscard]] std::int64_t begun() const;
    [[nodiscard]] bool has_unstarted_tasks() const {
        return tasks.counts.pending + tasks.counts.held > 0 || !tasks.paused.empty();
    }
    [[nodiscard]] bool has_begun() const { return !details().awaits_begin; }
    [[nodiscard]] SchedulingSpec scheduling_spec() const;

private:
    friend class ClusterState;

    struct Details {
        Rules rules;
        Numbering numbering;
        bool array = false;
        bool attached = false;
        bool awaits_begin = false;  // a clock that is set back does not hold a job again
        TaskNotes notes;
        RangeSet backing_off;
        std::shared_ptr<Shape> queued_as;  // if its next task has a request of its own
    };
    [[nodiscard]] const Details& details() const;
    Details& own_details();

    std::shared_ptr<Shape> shape_;
    std::unique_ptr<Details> details_;
    Duration waiting_since_{};
    SimilarityKey similarity_;
};

}  // namespace rmgr
