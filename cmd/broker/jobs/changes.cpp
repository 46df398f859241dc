#include "cmd/broker/jobs/changes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "core/base/text.hpp"

namespace rmgr {
namespace {

using message::Action;

bool has_tasks_in(TaskCounts counts, const std::vector<JobState>& states) {
    return states.empty() ||
           std::ranges::any_of(states, [&](JobState state) { return counts[state] > 0; });
}

}  // namespace

std::vector<Scope> Changes::scopes(const message::Change& request) {
    if (request.action == Action::signal && (request.signal < 1 || request.signal >= NSIG)) {
        throw Error{ErrorKind::usage, fmt::format("there is no signal {}", request.signal),
                    "'kill -l' lists them"};
    }
    if (request.environment) validate({*request.environment});
    for (const ScriptCopy& script : request.scripts) validate(script);
    const bool by_id = !request.select.ids.empty();
    const bool retrying = request.action == Action::retry;
    Selector selector = request.select;
    const auto states = std::exchange(selector.states, {});
    const auto ranges = std::exchange(selector.tasks, {});
    if (!by_id && !retrying) selector.ended = false;

    std::vector<Scope> scopes;
    for (const JobId id : books_->job_queries().select(selector, {})) {
        const Job* job = books_->cluster().find(id);
        if (retrying
                ? !by_id && job == nullptr &&
                      books_->job_queries().state_of(id) == JobState::succeeded
                : !states.empty() && (job == nullptr || !has_tasks_in(job->tasks.counts, states))) {
            continue;
        }
        scopes.push_back({id, books_->job_queries().positions_in(id, ranges), states});
        // A filter is not meant to bring back what its user has cancelled.
        if (retrying && !by_id && states.empty()) scopes.back().states = {JobState::failed};
    }
    return scopes;
}

ChangeResult Changes::act_as(const Person& by, const message::Change& request, const Scope& scope) {
    if (!permissions_->is_shared()) return act(by, request, scope);
    Store& store = books_->store();
    const std::string owner = books_->job_queries().owner_of(scope.job);
    const Action action = request.action;
    const bool restrains = action == Action::hold || action == Action::pause ||
                           (action == Action::requeue && request.hold);
    const bool frees =
        action == Action::release || action == Action::resume || action == Action::retry;
    // A signal could end a paused attempt, and a retry then follow.
    if ((frees || action == Action::signal || action == Action::requeue) &&
        store.is_restrained(scope.job))
        permissions_->require(by, Act::restrain);

    const ChangeResult verdict = act(by, request, scope);
    if (verdict == ChangeResult::refused) return verdict;
    const bool anothers = owner != by.name();
    const Job* job = books_->cluster().find(scope.job);
    const bool all_free =
        frees && (job == nullptr || job->tasks.counts.held + job->tasks.counts.paused == 0 ||
                  (!scope.positions && scope.states.empty() && job->tasks.counts.held == 0 &&
                   action == Action::resume));
    if (all_free || (restrains && anothers)) store.set_restrained(scope.job, restrains);
    const std::vector<std::string> changed = request.amendment.value_or(JobEdit{}).changed;
    const bool may_be_privileged =
        permissions_->may(by, Act::raise_priority) &&
        std::ranges::count(changed, "priority") + std::ranges::count(changed, "time_limit_s") > 0;
    if ((anothers && (verdict == ChangeResult::changed || restrains)) || may_be_privileged) {
        books_->add_intervention(scope.job, by.name(),
                                 fmt::format("{}{}{}", name_of(action), changed.empty() ? "" : " ",
                                             join(changed, ", ")));
    }
    return verdict;
}

ChangeResult Changes::act(const Person& by, const message::Change& request, const Scope& scope) {
    Engine& engine = books_->engine();
    if (request.action == Action::retry) return retry(by, scope, request);
    if (engine.cluster().find(scope.job) == nullptr) {
        // Cancelling an earlier job of the same request may just have had this one skipped.
        const JobState state = books_->job_queries().state_of(scope.job);
        const bool moot = state == JobState::cancelled || state == JobState::skipped;
        return request.action == Action::cancel && moot ? ChangeResult::unchanged
                                                        : ChangeResult::refused;
    }
    switch (request.action) {
        case Action::cancel: return engine.cancel(scope);
        case Action::signal: return engine.signal(scope, request.signal, request.reach);
        case Action::requeue: return engine.requeue(scope, request.hold);
        case Action::hold: return engine.hold(scope);
        case Action::release: return engine.release(scope);
        case Action::pause: return engine.pause(scope);
        case Action::resume: return engine.resume(scope);
        default: return edit(by, scope, request);
    }
}

std::string Changes::refusal(Action action, const Scope& scope) {
    const JobStatus standing = books_->store().status_of(scope.job).value();
    const JobState state =
        scope.positions ? standing.state_at(scope.positions->front()) : standing.state;
    const auto instead = [&](std::string_view cause, std::string_view command) {
        return fmt::format("{}; try 'rmgr {}'", cause, command);
    };
    if (action == Action::retry) {
        return state == JobState::succeeded ? "it succeeded; submit it again instead"
                                            : "nothing in it has failed";
    }
    if (has_ended(state)) {
        const std::string cause = fmt::format("it has ended ({})", name_of(state));
        return action == Action::edit && state != JobState::succeeded
                   ? cause + "; 'rmgr retry' takes the same options"
                   : cause;
    }
    if (action == Action::requeue) return "it belongs to 'rmgr run'";
    if (action == Action::signal) return instead("it has not started", "cancel");
    if (action == Action::hold) return instead("it has started", "pause");
    if (state == JobState::held)
        return action == Action::resume ? instead("it is held", "release") : "it is held";
    return state == JobState::paused ? instead("it is paused", "resume") : "it is being cancelled";
}

message::Changed Changes::apply(const Person& by, const message::Change& request,
                                const std::vector<Scope>& scopes) {
    books_->require_writable();
    message::Changed reply;
    warnings_.clear();
    const auto refuse = [&](const Scope& scope, const std::string& cause) {
        reply.refusals.push_back(fmt::format("cannot {} {}job {}: {}", name_of(request.action),
                                             scope.positions ? "those tasks of " : "", scope.job,
                                             cause));
    };
    // The youngest first, so that a job that is cancelled with its parent does not count as
    // skipped.
    std::vector<const Scope*> ordered;
    ordered.reserve(scopes.size());
    for (const Scope& scope : scopes) ordered.push_back(&scope);
    if (request.action == Action::cancel) std::ranges::reverse(ordered);
    for (const Scope* scope : ordered) {
        try {
            const ChangeResult verdict = act_as(by, request, *scope);
            books_->record();
            if (verdict != ChangeResult::refused) {
                (verdict == ChangeResult::changed ? reply.changed : reply.unchanged)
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
    books_->promise();
    return reply;
}

void Changes::add_under_way(message::Changed& reply) const {
    for (const auto& [key, attempt] : books_->cluster().attempts()) {
        const bool concerned = std::ranges::binary_search(reply.changed, key.job) ||
                               std::ranges::binary_search(reply.unchanged, key.job);
        const bool listed = !reply.under_way.empty() && reply.under_way.back() == key.job;
        if (concerned && !listed && (attempt.cancelling || attempt.resuming))
            reply.under_way.push_back(key.job);
    }
}

}  // namespace rmgr
