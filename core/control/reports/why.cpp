// The answer to `rmgr why`: the scheduler's explanation, and what only the control plane knows.
#include "core/control/reports/job_listing.hpp"
#include "core/control/reports/stall.hpp"

namespace rmgr::control {

message::Explained JobListing::why(const User& asker, JobId id) {
    if (state_->cluster().find(id) == nullptr) return {{id, state_->history().state_of(id)}};
    Explanation answer = Explainer{state_->engine()}.explain(id);
    for (Remedy& remedy : answer.remedies) {
        using enum Remedy::Kind;
        const auto needs = [&](Remedy::Kind kind, Permission act) {
            return remedy.kind == kind && !permissions_->may(asker, act);
        };
        if (needs(raise_priority, Permission::raise_priority) ||
            needs(undrain, Permission::drain) ||
            (needs(release_or_resume, Permission::undo_admin_hold) &&
             state_->storage().has_admin_hold(id))) {
            remedy.effect += " (only an admin may do this)";
        }
    }
    const Job& job = state_->cluster().jobs().at(id);
    if (auto stall = stall_of(id, *state_, *nodes_)) {
        // Only the waits for a stopped process have remedies.
        answer.cause = stall->remedies.empty() ? Cause::resources : Cause::unavailable;
        answer.detail = std::move(stall->text);
        answer.place.reset();
        answer.blockers.clear();
        answer.estimated_start.reset();
        answer.remedies = std::move(stall->remedies);
        return {std::move(answer)};
    }
    if (!state_->cluster().next_task(job)) return {std::move(answer)};
    if (permissions_->may(asker, Permission::read_private, job.subqueue().owner.user))
        answer.sites = pilots_->prospects(*job.queued_shape(), Pilots::Detail::all);
    if (const auto site = pilots_->why_waiting(*job.queued_shape())) {
        answer.cause = site->cause;
        answer.detail = site->text;
        std::erase_if(answer.remedies, [](const Remedy& remedy) { return !remedy.starts_now; });
    }
    return {std::move(answer)};
}

}  // namespace rmgr::control
