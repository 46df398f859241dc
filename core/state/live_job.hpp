// An unfinished job in memory. There may be millions, so rarely used fields are allocated
// separately.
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
    // Returns the pending tasks that still wait for their retry delay.
    [[nodiscard]] const RangeSet& backing_off() const { return details().backing_off; }
    [[nodiscard]] Subqueue& subqueue() const { return *shape_->subqueue; }
    [[nodiscard]] SimilarityKey similarity() const { return similarity_; }
    // Returns the shape of the job's next task.
    [[nodiscard]] Shape* queued_shape() const {
        return (details().queued_as ? details().queued_as : shape_).get();
    }
    [[nodiscard]] bool is_parked() const { return queued_shape()->parked; }
    // Returns when the job entered the pending queue, on the steady clock.
    [[nodiscard]] Duration waiting_since() const { return waiting_since_; }
    // Counts the tasks that have an attempt.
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
        // This is stored so that setting the clock back holds no job again.
        bool awaits_begin = false;
        TaskNotes notes;
        RangeSet backing_off;
        std::shared_ptr<Shape> queued_as;  // It is set if the next task has its own request.
    };
    [[nodiscard]] const Details& details() const;
    Details& own_details();

    std::shared_ptr<Shape> shape_;
    std::unique_ptr<Details> details_;
    Duration waiting_since_{};
    SimilarityKey similarity_;
};

}  // namespace rmgr
