// Handles a node that is absent, because its owner is using it or because it is unreachable.
#include <fmt/core.h>

#include <algorithm>

#include "core/engine/engine.hpp"

namespace rmgr {

void Engine::set_absence(NodeId node, std::optional<std::string> absence) {
    if (absence && cluster_.pool().nodes().at(node).is_present()) recall();
    cluster_.set_absence(node, std::move(absence));
}

void Engine::yield(NodeId node, const std::string& why) {
    for (const AttemptKey& key : cluster_.attempts_on(node)) {
        const Attempt& attempt = cluster_.attempts().at(key);
        if (attempt.prefetched || desired_state_for(key) != DesiredState::run) continue;
        emit_for(key, {.kind = EventKind::paused, .detail = why});
        emit_for(key, {.kind = EventKind::resuming});
        order_desired_state(key);
    }
}

void Engine::move_away(NodeId node) {
    const std::string why =
        "because the owner of " + cluster_.pool().nodes().at(node).spec.name + " is using it";
    for (const AttemptKey& key : cluster_.attempts_on(node)) {
        const Job& job = cluster_.jobs().at(key.job);
        const bool may_run_again =
            has_retries_left(key) ||
            (job.subqueue().queue->settings.preempt == Preemption::requeue && !job.is_attached());
        // An attempt that its user has paused stays where it is.
        if (!may_run_again || !cluster_.attempts().at(key).resuming) continue;
        emit_for(key, {.kind = EventKind::preempting, .moving = true, .detail = why});
        emit_for(key, {.kind = EventKind::preempted});
        order_desired_state(key);
    }
}

// A prefetched attempt has most likely never started, so losing it costs no retry.
void Engine::lose(NodeId node, const AttemptKey& key, std::string_view why, bool unreachable) {
    const Attempt& attempt = cluster_.attempts().at(key);
    Result result{.state = JobState::cancelled,
                  .detail = fmt::format("{} {}", cluster_.pool().nodes().at(node).spec.name, why)};
    const bool cancelled = attempt.cancelling || attempt.returning == JobState::cancelled;
    if (!cancelled) {
        result.state = JobState::failed;
        result.reason = Reason::lost;
    }
    add_part(node, key,
             {std::move(result), !cancelled && attempt.prefetched && attempt.leased, unreachable});
}

void Engine::lease_expired(NodeId node) {
    const auto is_online = [&](const Share& share) {
        return cluster_.pool().nodes().at(share.node).online;
    };
    for (const AttemptKey& key : cluster_.attempts_on(node)) {
        const Attempt& attempt = cluster_.attempts().at(key);
        // If all nodes of an attempt are silent, it is more likely that the broker is cut off.
        if (attempt.leased || parts_.contains(key) ||
            std::ranges::any_of(attempt.allocation, is_online))
            lose(node, key, "was unreachable for longer than the lease", true);
    }
}

void Engine::give_up(NodeId node) {
    for (const AttemptKey& key : cluster_.attempts_on(node)) {
        const Attempt& attempt = cluster_.attempts().at(key);
        if (!attempt.leased || attempt.cancelling)
            lose(node, key, "was unreachable, and was given up", true);
    }
}

void Engine::remove_node(NodeId node) {
    promises_.clear();
    std::erase_if(held_signals_, [&](const Order& order) { return order.node == node; });
    cluster_.remove_node(node);
}

}  // namespace rmgr
