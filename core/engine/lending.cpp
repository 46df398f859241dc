// Starts and resumes jobs on the CPUs of the attempts that wait for them.
#include <algorithm>

#include "core/engine/engine.hpp"

namespace rmgr {

void Engine::set_waits(Waits waits) {
    cluster_.set_waits(std::move(waits));
    if (!cluster_.prefetched().empty()) return;
    // A restart or an interrupted wait loses the loans and leaves a node overbooked, so they are
    // rebuilt.
    for (const auto& [lender, awaited] : cluster_.waits()) {
        for (const Share& share : cluster_.attempts().at(lender).allocation) {
            const Node& node = cluster_.pool().nodes().at(share.node);
            const auto is_overbooked = [&] {
                return node.load.amounts.cpus > node.spec.capacity.cpus;
            };
            if (!is_overbooked()) continue;
            for (const AttemptKey& key : cluster_.attempts_on(share.node)) {
                if (awaited.contains(key.job) && is_overbooked()) cluster_.lend(lender, key);
            }
        }
    }
}

std::int64_t Engine::count_waiting(const Shape& shape, NodeId node) const {
    return std::ranges::count_if(cluster_.waits(), [&](const auto& wait) {
        return cluster_.shape_of(wait.first) == &shape && cluster_.is_on(wait.first, node);
    });
}

// Nothing is lent while tasks are prefetched, because one of them could take the borrower's slot.
// They are recalled, unless they are awaited themselves and a slot will become free for them.
bool Engine::prefetch_blocks_lending(const Lenders& lenders) const {
    if (cluster_.prefetched().empty()) return false;
    const AttemptKey& key = cluster_.prefetched().front();
    if (!lenders.is_awaited(key.job)) return !lenders.borrowers().empty();
    const Shape* shape = cluster_.shape_of(key);
    return shape == nullptr || std::ranges::all_of(shape->running, [&](const auto& on_node) {
               return on_node.second == count_waiting(*shape, on_node.first);
           });
}

bool Engine::start_on_loan(JobId id, Planner& planner, Lenders::Tier tier) {
    const Job& job = cluster_.jobs().at(id);
    if (!planner.lenders().is_awaited(id) || !cluster_.prefetched().empty() ||
        !cluster_.next_task(job))
        return false;
    const AttemptKeys lenders = planner.lenders().of(id, tier);
    const auto shape = job.queued_shape()->shared_from_this();
    auto allocation = planner.borrow(*shape, lenders, tier == Lenders::Tier::all);
    if (!allocation) return false;
    const AttemptKey key = start_task(id, std::move(*allocation), false);
    for (const AttemptKey& lender : lenders) cluster_.lend(lender, key);
    planner.note(key);
    return true;
}

bool Engine::resume_on_loan(const Lenders& all, Lenders::Tier tier) {
    for (const AttemptKey& key : cluster_.resuming()) {
        const AttemptKeys lenders = all.of(key.job, tier);
        if (lenders.empty() || !all.can_resume(key, lenders)) continue;
        if (tier == Lenders::Tier::all &&
            !all.are_alone_on(cluster_.attempts().at(key).allocation.front().node))
            continue;
        const AttemptKey resumed = key;
        emit_for(resumed, {.kind = EventKind::resumed});
        order_desired_state(resumed);
        for (const AttemptKey& lender : lenders) cluster_.lend(lender, resumed);
        return true;
    }
    return false;
}

// Runs after the pending queue has been served, so that its promises are known. Returns true if
// anything has changed. Another pass must then follow, because other lenders may now be blocked.
bool Engine::serve_borrowers(Planner& planner) {
    using enum Lenders::Tier;
    if (!cluster_.prefetched().empty()) return false;
    for (const Lenders::Tier tier : {own, blocked, all}) {
        if (resume_on_loan(planner.lenders(), tier)) return true;
        bool started = false;
        for (const JobId id : planner.lenders().borrowers()) {
            while (start_on_loan(id, planner, tier)) {
                if (tier != own) return true;
                started = true;
            }
        }
        if (started) return true;
    }
    return false;
}

}  // namespace rmgr
