#include "core/control/jobs/job_changes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr::control {
namespace {

constexpr std::int64_t signal_count = 65;  // Linux has the signals 1 to 64.

bool has_tasks_in(TaskCounts counts, const std::vector<JobState>& states) {
    return states.empty() ||
           std::ranges::any_of(states, [&](JobState state) { return counts[state] > 0; });
}

}  // namespace

std::vector<Scope> JobChanges::scopes(const message::Change& request) {
    if (request.action == message::Action::signal &&
        (request.signal < 1 || request.signal >= signal_count)) {
        throw Error{ErrorKind::usage, fmt::format("there is no signal {}", request.signal),
                    "'kill -l' lists the signals"};
    }
    if (request.environment) validate({*request.environment});
    for (const ScriptCopy& script : request.scripts) validate(script);
    const bool by_id = !request.select.ids.empty();
    const bool retrying = request.action == message::Action::retry;
    Selector selector = request.select;
    const auto states = std::exchange(selector.states, {});
    const auto ranges = std::exchange(selector.tasks, {});
    if (!by_id && !retrying) selector.ended = false;

    std::vector<Scope> scopes;
    for (const JobId id : state_->history().select(selector, {})) {
        const Job* job = state_->cluster().find(id);
        if (retrying
                ? !by_id && job == nullptr && state_->history().state_of(id) == JobState::succeeded
                : !states.empty() && (job == nullptr || !has_tasks_in(job->tasks.counts, states))) {
            continue;
        }
        scopes.push_back({id, state_->history().positions_in(id, ranges), states});
        // A retry by filter must not bring back the jobs that their user has cancelled.
        if (retrying && !by_id && states.empty()) scopes.back().states = {JobState::failed};
    }
    return scopes;
}

ChangeResult JobChanges::act_with_checks(const User& by, const message::Change& request,
                                         const Scope& scope) {
    if (!state_->is_shared()) return act(by, request, scope);
    Storage& storage = state_->storage();
    const std::string owner = state_->history().owner_of(scope.job);
    const message::Action action = request.action;
    const bool holds_back = action == message::Action::hold || action == message::Action::pause ||
                            (action == message::Action::requeue && request.hold);
    const bool releases = action == message::Action::release || action == message::Action::resume ||
                          action == message::Action::retry;
    // A signal or a requeue could end a paused attempt, and its retry would then escape the admin's
    // pause.
    if ((releases || action == message::Action::signal || action == message::Action::requeue) &&
        storage.has_admin_hold(scope.job))
        permissions_->require(by, Permission::undo_admin_hold);

    const ChangeResult result = act(by, request, scope);
    if (result == ChangeResult::refused) return result;
    const bool is_other_users = owner != by.name();
    const Job* job = state_->cluster().find(scope.job);
    const bool releases_all =
        releases && (job == nullptr || job->tasks.counts.held + job->tasks.counts.paused == 0 ||
                     (!scope.positions && scope.states.empty() && job->tasks.counts.held == 0 &&
                      action == message::Action::resume));
    if (releases_all || (holds_back && is_other_users))
        storage.set_admin_hold(scope.job, holds_back);
    const std::vector<std::string> changed = request.amendment.value_or(JobEdit{}).changed;
    const bool may_be_privileged =
        permissions_->may(by, Permission::raise_priority) &&
        std::ranges::count(changed, "priority") + std::ranges::count(changed, "time_limit_s") > 0;
    if ((is_other_users && (result == ChangeResult::changed || holds_back)) || may_be_privileged) {
        state_->add_event({.job = scope.job,
                           .kind = EventKind::intervened,
                           .state = state_->history().state_of(scope.job),
                           .detail = fmt::format("{}{}{}", name_of(action),
                                                 changed.empty() ? "" : " ", join(changed, ", ")),
                           .by = by.name()});
    }
    return result;
}

ChangeResult JobChanges::act(const User& by, const message::Change& request, const Scope& scope) {
    Engine& engine = state_->engine();
    if (request.action == message::Action::retry) return retry(by, scope, request);
    if (engine.cluster().find(scope.job) == nullptr) {
        // This job may just have been skipped, because the same request cancelled its parent.
        const JobState state = state_->history().state_of(scope.job);
        const bool was_cancelled = state == JobState::cancelled || state == JobState::skipped;
        return request.action == message::Action::cancel && was_cancelled ? ChangeResult::unchanged
                                                                          : ChangeResult::refused;
    }
    switch (request.action) {
        case message::Action::cancel: return engine.cancel(scope);
        case message::Action::signal: return engine.signal(scope, request.signal, request.reach);
        case message::Action::requeue: return engine.requeue(scope, request.hold);
        case message::Action::hold: return engine.hold(scope);
        case message::Action::release: return engine.release(scope);
        case message::Action::pause: return engine.pause(scope);
        case message::Action::resume: return engine.resume(scope);
        default: return edit(by, scope, request);
    }
}

std::string JobChanges::refusal(message::Action action, const Scope& scope) {
    const JobStatus status = state_->storage().status_of(scope.job).value();
    const JobState state =
        scope.positions ? status.state_at(scope.positions->front()) : status.state;
    const auto instead = [&](std::string_view cause, std::string_view command) {
        return fmt::format("{}; try 'rmgr {}'", cause, command);
    };
    if (action == message::Action::retry) {
        return state == JobState::succeeded ? "it succeeded; submit it again instead"
                                            : "none of its tasks has failed";
    }
    if (has_ended(state)) {
        const std::string cause = fmt::format("it has ended ({})", name_of(state));
        return action == message::Action::edit && state != JobState::succeeded
                   ? cause + "; 'rmgr retry' takes the same options"
                   : cause;
    }
    if (action == message::Action::requeue)
        return "it was started by 'rmgr run'; cancel it and run that command again";
    if (action == message::Action::signal) return instead("it has not started", "cancel");
    if (action == message::Action::hold) return instead("it has started", "pause");
    if (state == JobState::held)
        return action == message::Action::resume ? instead("it is held", "release") : "it is held";
    return state == JobState::paused ? instead("it is paused", "resume") : "it is being cancelled";
}

message::Changed JobChanges::apply(const User& by, const message::Change& request,
                                   const std::vector<Scope>& scopes) {
    message::Changed reply;
    warnings_.clear();
    const auto refuse = [&](const Scope& scope, const std::string& cause) {
        reply.refusals.push_back(fmt::format("cannot {} {}job {}: {}", name_of(request.action),
                                             scope.positions ? "those tasks of " : "", scope.job,
                                             cause));
    };
    // The youngest job is cancelled first, so that none counts as skipped because its parent was
    // cancelled.
    std::vector<const Scope*> ordered;
    ordered.reserve(scopes.size());
    for (const Scope& scope : scopes) ordered.push_back(&scope);
    if (request.action == message::Action::cancel) std::ranges::reverse(ordered);
    for (const Scope* scope : ordered) {
        try {
            const ChangeResult result = act_with_checks(by, request, *scope);
            if (result != ChangeResult::refused) {
                (result == ChangeResult::changed ? reply.changed : reply.unchanged)
                    .push_back(scope->job);
            } else if (!request.select.ids.empty()) {
                refuse(*scope, refusal(request.action, *scope));
            }
        } catch (const NoLimitToExtend& error) {
            if (!request.select.ids.empty()) refuse(*scope, error.line());
        } catch (const Error& error) {
            if (is_storage_failure(error)) throw;
            refuse(*scope, error.line());
        }
    }
    reply.warnings = warnings_;
    std::ranges::sort(reply.changed);
    std::ranges::sort(reply.unchanged);
    return reply;
}

Error JobChanges::apply_unrecorded(const message::Change& request,
                                   const std::vector<Scope>& scopes) {
    const ClusterState& cluster = state_->cluster();
    const Error& failure = state_->storage_failure().value();
    const bool cancels = request.action == message::Action::cancel;
    if (!cancels && request.action != message::Action::signal) return failure;
    std::int64_t count = 0;
    for (const Scope& scope : scopes) {
        if (!scope.has(JobState::running)) continue;
        for (const AttemptKey& key : cluster.attempts_of(scope.job)) {
            // An attempt that ends on its first node is then ended on the others.
            const NodeId node = cluster.attempts().at(key).allocation.front().node;
            if (!cluster.pool().nodes().at(node).online ||
                (scope.positions && !scope.positions->contains(cluster.position_of(key))))
                continue;
            state_->order(node, cancels ? WorkerOrder{DesiredStateOrder{key, DesiredState::cancel}}
                                        : SignalOrder{key, request.signal, request.reach});
            ++count;
        }
    }
    if (count == 0) return failure;
    return {failure.kind(),
            fmt::format("{} got the {}, but it is not recorded yet: {}",
                        counted(count, "running task"), name_of(request.action), failure.what()),
            failure.hint()};
}

// The youngest job comes first, so that none counts as skipped because its parent was cancelled.
void JobChanges::cancel_all(const std::string& why) {
    std::vector<Scope> all = scopes({.action = message::Action::cancel});
    std::ranges::reverse(all);
    for (const Scope& scope : all) state_->engine().cancel(scope, why);
}

void JobChanges::add_unfinished_changes(message::Changed& reply) const {
    for (const auto& [key, attempt] : state_->cluster().attempts()) {
        const bool concerned = std::ranges::binary_search(reply.changed, key.job) ||
                               std::ranges::binary_search(reply.unchanged, key.job);
        const bool listed = !reply.under_way.empty() && reply.under_way.back() == key.job;
        if (concerned && !listed && (attempt.cancelling || attempt.resuming))
            reply.under_way.push_back(key.job);
    }
}

}  // namespace rmgr::control
