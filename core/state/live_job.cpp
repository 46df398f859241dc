#include "core/state/live_job.hpp"

namespace rmgr {

const Job::Details& Job::details() const {
    static const Details plain;
    return details_ ? *details_ : plain;
}

Job::Details& Job::own_details() {
    if (!details_) details_ = std::make_unique<Details>();
    return *details_;
}

const Request& Job::request_at(Position position) const {
    const auto note = notes().find(position);
    return note != notes().end() && note->second.request ? *note->second.request : request();
}

TaskNote Job::note_at(Position position) const {
    const auto note = notes().find(position);
    return note == notes().end() ? TaskNote{} : note->second;
}

SchedulingSpec Job::scheduling_spec() const {
    return {request(),     rules(),          is_array() ? std::optional{numbering()} : std::nullopt,
            is_attached(), subqueue().owner, similarity_};
}

std::int64_t Job::begun() const {
    const TaskCounts& counts = tasks.counts;
    return counts.running + counts.paused - tasks.paused.size() + counts.pending -
           tasks.pending.size();
}

}  // namespace rmgr
