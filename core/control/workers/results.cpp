#include "core/control/workers/results.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/control/nodes/validation.hpp"

namespace rmgr::control {

void normalise(ResultReport& report, Duration clock_ahead, WallTime now) {
    // A smaller difference may be only the time that the ping took to arrive.
    constexpr Duration noticeable_skew = std::chrono::seconds{1};
    Result& result = report.result;
    for (auto* time : {&result.started_at, &result.ended_at}) {
        if (*time && std::chrono::abs(clock_ahead) > noticeable_skew)
            **time -= std::chrono::floor<WallTime::duration>(clock_ahead);
        if (*time) *time = std::clamp(**time, now - std::chrono::days{3650}, now);
    }
    for (auto* length : {&result.usage.run_time, &result.usage.cpu}) {
        if (*length) **length = std::clamp<Duration>(**length, {}, longest_duration);
    }
    if (auto& peak = result.usage.peak_memory) *peak = std::clamp<Bytes>(*peak, 0, largest_size);
    shorten(result.detail);
    shorten(result.error_tail);
    if (report.node_outcome) shorten(report.node_outcome->node_fault);
}

void Results::handle(NodeId node, const ResultReport& report) {
    const AttemptKey& key = report.key;
    if (is_system_task(key)) {
        system_tasks_->handle_result(node, report);
        return;
    }
    // A worker reports a result again if it has not heard that the result was stored.
    const bool is_open = state_->cluster().is_on(key, node);
    const NodeOutcome outcome =
        is_open ? report.node_outcome.value_or(NodeOutcome{}) : NodeOutcome{};
    // Every lost attempt is cleaned up after. But with several nodes, another node's result may be
    // the one that counts, and the attempt is then not lost.
    const bool is_part_lost = is_open && report.result.reason == Reason::lost &&
                              state_->cluster().attempts().at(key).allocation.size() > 1;
    if (outcome.untidy || is_part_lost) system_tasks_->clean_up_after(key, node);
    if (outcome.node_fault) health_->drain(node, *outcome.node_fault);
    if (is_open && !outcome.node_fault) health_->note(node, key, report.result);
    if (!is_open && node != local_node && state_->storage().was_given_up(key, node))
        log_late_result(node, report);
    if (outcome.rejected) {
        state_->engine().attempt_rejected(node, key, report.result);
    } else {
        state_->engine().attempt_ended(node, key, report.result, report.successor);
    }
}

void Results::log_late_result(NodeId node, const ResultReport& report) {
    const AttemptKey& key = report.key;
    History& history = state_->history();
    state_->add_event(
        {.job = key.job,
         .task = history.array_counts(key.job) ? std::optional{key.task} : std::nullopt,
         .attempt = key.number,
         .kind = EventKind::late,
         .state = history.state_of(key.job),
         .detail = fmt::format("{} now reports it as {}, but that result is ignored",
                               nodes_->at(node).machine.name, name_of(report.result.state))});
}

void Results::handle(NodeId node, const ReturnReport& report) {
    for (const AttemptKey& key : report.attempts) {
        if (state_->cluster().is_on(key, node)) state_->engine().attempt_returned(key);
    }
}

}  // namespace rmgr::control
