#include "core/state/event.hpp"

namespace rmgr {

std::int64_t signature_of(const JobSpec& spec) {
    return hash_of(spec.command, hash_of({&spec.cwd, 1}));
}

Owner owner_of(const JobSpec& spec, const std::string& user) {
    return {spec.queue.value_or(std::string{default_queue}), user, spec.account.value_or("")};
}

SchedulingSpec scheduling_spec_of(const JobSpec& spec, const std::string& user, bool attached) {
    return {spec.request,
            spec.rules,
            spec.array ? std::optional{spec.numbering()} : std::nullopt,
            attached,
            owner_of(spec, user),
            similarity_key_of(signature_of(spec), spec.name)};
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
