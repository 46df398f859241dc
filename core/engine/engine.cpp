#include "core/engine/engine.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/job/dependency.hpp"

namespace rmgr {
namespace {

ChangeResult result_of(bool changed, bool already) {
    if (changed) return ChangeResult::changed;
    return already ? ChangeResult::unchanged : ChangeResult::refused;
}

// If any one dependency is enough, then one that can no longer be met is only removed from the job.
std::optional<Event> without(const Dependency& doomed, JobId id, const Job& job) {
    if (!job.rules().any_dependency || job.rules().dependencies.size() == 1) return std::nullopt;
    SchedulingSpec spec = job.scheduling_spec();
    std::vector<Dependency>& all = spec.rules.dependencies;
    all.erase(std::ranges::find(all, doomed));
    return Event{.kind = EventKind::edited,
                 .job = id,
                 .spec = std::move(spec),
                 .detail = why_skipped(doomed)};
}

}  // namespace

bool Scope::has(JobState state) const {
    return states.empty() || std::ranges::count(states, state) > 0;
}

// Applies the event, and skips every task whose dependency can then no longer be met. It uses no
// recursion, because a chain of dependencies can be very long.
void Engine::emit(Event event) {
    std::vector<std::pair<Event, Dependency>> skips;
    for (;;) {
        const JobId id = event.job;
        const auto outcome = event.outcome();
        const auto find_skips = [&](bool on_tasks, const Numbering& numbering,
                                    const RangeSet& ended, JobState ending) {
            for (const auto& [child, dependency] : cluster_.dependents(id, on_tasks)) {
                RangeSet doomed = doomed_by(dependency, cluster_.jobs().at(child).numbering(),
                                            numbering, ended, ending);
                if (doomed.empty()) continue;
                skips.emplace_back(Event{.kind = EventKind::skipped,
                                         .job = child,
                                         .tasks = std::move(doomed),
                                         .detail = why_skipped(dependency)},
                                   dependency);
            }
        };
        if (outcome) find_skips(true, cluster_.jobs().at(id).numbering(), event.tasks, *outcome);
        const JobState state =
            transitions_.emplace_back(cluster_.apply(std::move(event))).counts.state();
        if (has_ended(state)) find_skips(false, {}, RangeSet{1}, state);

        do {
            if (skips.empty()) return;
            const Dependency cause = skips.back().second;
            event = std::move(skips.back().first);
            skips.pop_back();
            const Job* child = cluster_.find(event.job);
            if (auto edit = child != nullptr ? without(cause, event.job, *child) : std::nullopt) {
                event = std::move(*edit);
                break;
            }
            event.tasks = child == nullptr
                              ? RangeSet{}
                              : waiting_in({event.job, event.tasks},
                                           {JobState::held, JobState::pending, JobState::paused});
        } while (event.tasks.empty());
    }
}

bool Engine::emit_for(const RangeSet& tasks, JobId id, EventKind kind,
                      std::optional<std::string> detail) {
    if (tasks.empty()) return false;
    emit({.kind = kind, .job = id, .tasks = tasks, .detail = std::move(detail)});
    return true;
}

void Engine::emit_for(const AttemptKey& key, Event event) {
    event.job = key.job;
    event.attempt = key;
    event.tasks = RangeSet{cluster_.position_of(key)};
    emit(std::move(event));
}

void Engine::order(Order order) {
    for (const Share& share : cluster_.attempts().at(order.key).allocation) {
        order.node = share.node;
        // Only the first node has the job's first process.
        if (order.kind == Order::Kind::signal && order.reach != SignalReach::tree &&
            &share != &cluster_.attempts().at(order.key).allocation.front())
            return;
        if (cluster_.pool().nodes().at(share.node).online) {
            orders_.push_back(order);
        } else if (order.kind == Order::Kind::signal) {
            held_signals_.push_back(order);
        }
    }
}

void Engine::order_desired_state(const AttemptKey& key) {
    order(
        {.kind = Order::Kind::desired_state, .key = key, .desired_state = desired_state_for(key)});
}

// An attempt that has ended on one node is cancelled on the others.
DesiredState Engine::desired_state_for(const AttemptKey& key) const {
    return parts_.contains(key) ? DesiredState::cancel
                                : cluster_.attempts().at(key).desired_state();
}

std::vector<Order> Engine::take_orders() {
    std::erase_if(parts_,
                  [&](const auto& entry) { return !cluster_.attempts().contains(entry.first); });
    return std::exchange(orders_, {});
}

RangeSet Engine::waiting_in(const Scope& scope, std::initializer_list<JobState> states) const {
    const Tasks& tasks = cluster_.jobs().at(scope.job).tasks;
    RangeSet found;
    for (const JobState state : states) {
        if (!scope.has(state)) continue;
        const RangeSet& others = state == JobState::held ? tasks.held : tasks.paused;
        const RangeSet& set = state == JobState::pending ? tasks.pending : others;
        found.add(scope.positions ? set.shared_with(*scope.positions) : set);
    }
    return found;
}

std::vector<AttemptKey> Engine::attempts_in(const Scope& scope, bool prefetched) const {
    std::vector<AttemptKey> keys = cluster_.attempts_of(scope.job);
    std::erase_if(keys, [&](const AttemptKey& key) {
        const Attempt& attempt = cluster_.attempts().at(key);
        return attempt.prefetched != prefetched || !scope.has(attempt.state()) ||
               (scope.positions && !scope.positions->contains(cluster_.position_of(key)));
    });
    return keys;
}

// Recalls the prefetched tasks that would return in one of the states `from`, to return as `state`.
bool Engine::recall_as(const Scope& scope, JobState state, std::initializer_list<JobState> from) {
    bool changed = false;
    for (const AttemptKey& key : attempts_in(scope, true)) {
        const JobState return_state =
            cluster_.attempts().at(key).returning.value_or(JobState::pending);
        if (std::ranges::count(from, return_state) == 0) continue;
        if (!std::exchange(changed, true)) recall();
        emit_for(key, {.kind = EventKind::recalling, .state = state});
    }
    return changed;
}

void Engine::submit(JobId id, SchedulingSpec spec, bool held) {
    RangeSet tasks = spec.numbering ? spec.numbering->all() : RangeSet{1};
    emit({.kind = EventKind::submitted,
          .job = id,
          .tasks = std::move(tasks),
          .state = held ? JobState::held : JobState::pending,
          .spec = std::move(spec)});
}

void Engine::skip(JobId id, const RangeSet& positions, const std::string& why) {
    if (cluster_.find(id) == nullptr) return;
    emit_for(cluster_.jobs().at(id).tasks.waiting().shared_with(positions), id, EventKind::skipped,
             why);
}

ChangeResult Engine::hold(const Scope& scope) {
    const auto from = {JobState::pending, JobState::paused};
    bool changed = recall_as(scope, JobState::held, from);
    changed |= emit_for(waiting_in(scope, from), scope.job, EventKind::held);
    return result_of(changed, !waiting_in(scope, {JobState::held}).empty());
}

ChangeResult Engine::release(const Scope& scope) {
    bool changed = recall_as(scope, JobState::pending, {JobState::held});
    changed |= emit_for(waiting_in(scope, {JobState::held}), scope.job, EventKind::released);
    for (const AttemptKey& key : attempts_in(scope, false)) {
        if (cluster_.attempts().at(key).returning != JobState::held) continue;
        emit_for(key, {.kind = EventKind::recalling, .state = JobState::pending});
        changed = true;
    }
    return result_of(changed,
                     cluster_.jobs().at(scope.job).tasks.counts.state() != JobState::paused);
}

ChangeResult Engine::pause(const Scope& scope) {
    // Waiting tasks are paused too, or they would take the CPUs that the running ones free.
    bool changed = recall_as(scope, JobState::paused, {JobState::pending});
    changed |= emit_for(waiting_in(scope, {JobState::pending}), scope.job, EventKind::paused);
    for (const AttemptKey& key : attempts_in(scope, false)) {
        const Attempt& attempt = cluster_.attempts().at(key);
        if (attempt.cancelling || (attempt.paused && !attempt.resuming)) continue;
        // The attempt may just have ended, and a prefetched task may be running on the CPUs that it
        // frees.
        recall();
        emit_for(key, {.kind = EventKind::paused});
        order_desired_state(key);
        changed = true;
    }
    return result_of(changed, cluster_.jobs().at(scope.job).tasks.counts.paused > 0);
}

ChangeResult Engine::resume(const Scope& scope) {
    bool changed = recall_as(scope, JobState::pending, {JobState::paused});
    changed |= emit_for(waiting_in(scope, {JobState::paused}), scope.job, EventKind::resumed);
    for (const AttemptKey& key : attempts_in(scope, false)) {
        const Attempt& attempt = cluster_.attempts().at(key);
        if (!attempt.paused || attempt.resuming || attempt.cancelling) continue;
        emit_for(key, {.kind = EventKind::resuming});
        changed = true;
    }
    return result_of(changed, cluster_.jobs().at(scope.job).tasks.counts.state() != JobState::held);
}

ChangeResult Engine::cancel(const Scope& scope, const std::optional<std::string>& why) {
    const auto from = {JobState::held, JobState::pending, JobState::paused};
    bool changed = recall_as(scope, JobState::cancelled, from);
    std::vector<AttemptKey> keys = attempts_in(scope, false);
    // A prefetched task may have started already, so it is cancelled too if running tasks are.
    if (scope.has(JobState::running))
        std::ranges::copy(attempts_in(scope, true), std::back_inserter(keys));
    for (const AttemptKey& key : keys) {
        if (cluster_.attempts().at(key).cancelling) continue;
        emit_for(key, {.kind = EventKind::cancelling, .detail = why});
        if (!cluster_.attempts().at(key).prefetched) order_desired_state(key);
        changed = true;
    }
    changed |= emit_for(waiting_in(scope, from), scope.job, EventKind::cancelled, why);
    return result_of(changed, !keys.empty());
}

ChangeResult Engine::signal(const Scope& scope, std::int64_t number, SignalReach reach) {
    const std::vector<AttemptKey> keys = attempts_in(scope, false);
    for (const AttemptKey& key : keys) {
        emit_for(key, {.kind = EventKind::signalled, .detail = fmt::format("signal {}", number)});
        order({.kind = Order::Kind::signal, .key = key, .signal = number, .reach = reach});
    }
    return result_of(!keys.empty(), false);
}

ChangeResult Engine::requeue(const Scope& scope, bool held) {
    if (cluster_.jobs().at(scope.job).is_attached()) return ChangeResult::refused;
    bool changed = held && hold(scope) == ChangeResult::changed;
    for (const AttemptKey& key : attempts_in(scope, false)) {
        if (cluster_.attempts().at(key).cancelling) continue;
        recall();
        emit_for(key, {.kind = EventKind::preempting, .moving = true, .detail = "on request"});
        emit_for(key, {.kind = EventKind::preempted});
        if (held) emit_for(key, {.kind = EventKind::recalling, .state = JobState::held});
        order_desired_state(key);
        changed = true;
    }
    return result_of(changed, true);
}

void Engine::edit(JobId id, std::optional<SchedulingSpec> spec, TaskNotes notes, std::string what) {
    if (!attempts_in({id}, true).empty()) recall();
    // The promises were made for the old order of jobs.
    if (const Job& job = cluster_.jobs().at(id);
        spec &&
        (spec->rules.priority != job.rules().priority || spec->owner != job.subqueue().owner)) {
        promises_.clear();
    }
    emit({.kind = EventKind::edited,
          .job = id,
          .spec = std::move(spec),
          .notes = std::move(notes),
          .detail = std::move(what)});
    for (const AttemptKey& key : attempts_in({id}, false))
        order_desired_state(key);  // The order carries the new limits.
}

void Engine::reopen(JobId id, const SchedulingSpec& spec, const TaskCounts& counts) {
    cluster_.restore(id, spec, {.counts = counts});
}

void Engine::retry(JobId id, const RangeSet& positions, JobState ended_as, TaskNotes notes) {
    emit({.kind = EventKind::retried,
          .job = id,
          .tasks = positions,
          .state = ended_as,
          .notes = std::move(notes)});
}

void Engine::drain(NodeId node, Drain drain) {
    recall();
    cluster_.set_drain(node, std::move(drain));
}

void Engine::reserve(Reservation reservation) {
    recall();
    cluster_.reserve(std::move(reservation));
}

void Engine::configure(Policies policies) {
    recall();
    promises_.clear();
    cluster_.configure(std::move(policies));
}

}  // namespace rmgr
