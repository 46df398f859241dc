#include "core/event.hpp"

namespace rmgr {

Plan plan_of(const JobSpec& spec, bool attached) {
    return {spec.request, spec.rules, spec.array ? std::optional{spec.numbering()} : std::nullopt,
            attached};
}

std::optional<JobState> Event::outcome() const {
    switch (kind) {
        case EventKind::succeeded: return JobState::succeeded;
        case EventKind::failed: return JobState::failed;
        case EventKind::cancelled: return JobState::cancelled;
        case EventKind::skipped: return JobState::skipped;
        default: return std::nullopt;
    }
}

}  // namespace rmgr
