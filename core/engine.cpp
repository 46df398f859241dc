#include "core/engine.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rmgr {
namespace {

Verdict verdict(bool changed, bool already) {
    if (changed) return Verdict::changed;
    return already ? Verdict::unchanged : Verdict::refused;
}

EventKind ending(JobState state) {
    if (state == JobState::succeeded) return EventKind::succeeded;
    return state == JobState::cancelled ? EventKind::cancelled : EventKind::failed;
}

std::optional<std::string> summary(const Result& result) {
    if (!result.reason) return std::nullopt;
    const auto& code = result.reason == Reason::exit ? result.exit_code : result.signal;
    if (code && (result.reason == Reason::exit || result.reason == Reason::signal)) {
        return fmt::format("{} {}", name_of(*result.reason), *code);
    }
    return std::string{name_of(*result.reason)};
}

}  // namespace

bool Engine::emit_for(const TaskSet& tasks, JobId id, EventKind kind) {
    if (tasks.empty()) return false;
    emit({.kind = kind, .job = id, .tasks = tasks});
    return true;
}

void Engine::emit_for(const AttemptKey& key, EventKind kind, std::optional<std::string> detail) {
    emit({.kind = kind, .job = key.job, .attempt = key, .detail = std::move(detail)});
}

void Engine::order(Order order) {
    for (const Share& share : ledger_.attempts().at(order.key).allocation) {
        order.node = share.node;
        if (ledger_.pool().nodes().at(share.node).online) {
            orders_.push_back(order);
        } else if (order.kind == Order::Kind::signal) {
            held_signals_.push_back(order);
        }
    }
}

void Engine::order_wish(const AttemptKey& key) {
    order({.kind = Order::Kind::wish, .key = key, .wish = ledger_.attempts().at(key).wish()});
}

void Engine::submit(JobId id, const Request& request, const TaskSet& tasks, bool held) {
    emit({.kind = EventKind::submitted, .job = id, .tasks = tasks, .request = request});
    if (held) hold(id);
}

Verdict Engine::hold(JobId id) {
    const Tasks& tasks = ledger_.jobs().at(id).tasks;
    TaskSet waiting = tasks.pending;
    waiting.add(tasks.paused);
    const bool changed = emit_for(waiting, id, EventKind::held);
    return verdict(changed, !tasks.held.empty());
}

Verdict Engine::release(JobId id) {
    const Tasks& tasks = ledger_.jobs().at(id).tasks;
    const bool changed = emit_for(tasks.held, id, EventKind::released);
    return verdict(changed, tasks.counts.state() != JobState::paused);
}

Verdict Engine::pause(JobId id) {
    const Tasks& tasks = ledger_.jobs().at(id).tasks;
    // Waiting tasks too, or they would take the CPUs that the running ones free.
    bool changed = emit_for(tasks.pending, id, EventKind::paused);
    for (const AttemptKey& key : ledger_.attempts_of(id)) {
        const Attempt& attempt = ledger_.attempts().at(key);
        if (attempt.cancelling || (attempt.paused && !attempt.resuming)) continue;
        emit_for(key, EventKind::paused);
        order_wish(key);
        changed = true;
    }
    return verdict(changed, tasks.counts.paused > 0);
}

Verdict Engine::resume(JobId id) {
    const Tasks& tasks = ledger_.jobs().at(id).tasks;
    bool changed = emit_for(tasks.paused, id, EventKind::resumed);
    for (const AttemptKey& key : ledger_.attempts_of(id)) {
        const Attempt& attempt = ledger_.attempts().at(key);
        if (!attempt.paused || attempt.resuming || attempt.cancelling) continue;
        emit_for(key, EventKind::resuming);
        changed = true;
    }
    return verdict(changed, tasks.counts.state() != JobState::held);
}

Verdict Engine::cancel(JobId id, const std::optional<std::string>& why) {
    bool changed = false;
    for (const AttemptKey& key : ledger_.attempts_of(id)) {
        if (ledger_.attempts().at(key).cancelling) continue;
        emit_for(key, EventKind::cancelling, why);
        order_wish(key);
        changed = true;
    }
    const Tasks& tasks = ledger_.jobs().at(id).tasks;
    TaskSet waiting = tasks.held;
    waiting.add(tasks.pending);
    waiting.add(tasks.paused);
    if (waiting.empty()) return verdict(changed, true);
    emit({.kind = EventKind::cancelled, .job = id, .tasks = waiting, .detail = why});
    return Verdict::changed;
}

Verdict Engine::signal(JobId id, std::int64_t number, bool tree) {
    const std::vector<AttemptKey> keys = ledger_.attempts_of(id);
    for (const AttemptKey& key : keys) {
        emit_for(key, EventKind::signalled, fmt::format("signal {}", number));
        order({.kind = Order::Kind::signal, .key = key, .signal = number, .tree = tree});
    }
    return verdict(!keys.empty(), false);
}

void Engine::describe_node(NodeId node, std::string name, const Amounts& capacity) {
    ledger_.describe_node(node, std::move(name), capacity);
}

void Engine::node_joined(NodeId node, std::span<const AttemptKey> known, bool complete) {
    ledger_.set_online(node, true);
    std::set<AttemptKey> unclaimed(known.begin(), known.end());
    std::vector<AttemptKey> placed;
    for (const auto& [key, attempt] : ledger_.attempts()) {
        if (std::ranges::count(attempt.allocation, node, &Share::node) > 0) placed.push_back(key);
    }
    for (const AttemptKey& key : placed) {
        if (unclaimed.erase(key) > 0) {
            order_wish(key);
        } else if (!complete) {
            end(key, {.state = JobState::failed,
                      .reason = Reason::lost,
                      .detail = "the machine was restarted, or the state restored, while it ran"});
        } else if (ledger_.attempts().at(key).cancelling) {
            end(key, {.state = JobState::cancelled});
        } else {
            order({.kind = Order::Kind::launch, .key = key});
            if (ledger_.attempts().at(key).paused) order_wish(key);
        }
    }
    // Their results are stored already, or the database is older than they are. Nothing is booked
    // for them, so they must not run on.
    for (const AttemptKey& key : unclaimed) {
        orders_.push_back(
            {.kind = Order::Kind::wish, .node = node, .key = key, .wish = Wish::cancel});
    }
    for (const Order& signal : std::exchange(held_signals_, {})) {
        (signal.node == node ? orders_ : held_signals_).push_back(signal);
    }
}

void Engine::attempt_ended(NodeId node, const AttemptKey& key, Result result) {
    if (ledger_.attempts().contains(key)) end(key, std::move(result));
    orders_.push_back({.kind = Order::Kind::forget, .node = node, .key = key});
}

void Engine::end(const AttemptKey& key, Result result) {
    if (!has_ended(result.state)) result.state = JobState::failed;
    Event event{.kind = ending(result.state), .job = key.job, .attempt = key};
    event.detail = summary(result);
    event.result = std::move(result);
    emit(std::move(event));
}

void Engine::schedule() {
    while (!ledger_.resuming().empty()) {
        const AttemptKey key = *ledger_.resuming().begin();
        if (!ledger_.pool().can_reclaim_cpus(ledger_.attempts().at(key).allocation)) return;
        emit_for(key, EventKind::resumed);
        order_wish(key);
    }
    while (!ledger_.line().empty()) {
        const JobId id = *ledger_.line().begin();
        const Job& job = ledger_.jobs().at(id);
        auto allocation = ledger_.pool().place(job.request);
        if (!allocation) return;
        const AttemptKey key{id, job.tasks.pending.front(), 1};
        emit({.kind = EventKind::started,
              .job = id,
              .attempt = key,
              .allocation = std::move(*allocation)});
        order({.kind = Order::Kind::launch, .key = key});
    }
}

std::optional<std::string> Engine::explain(JobId id) const {
    const Job* job = ledger_.find(id);
    if (job == nullptr) return std::nullopt;
    for (const AttemptKey& key : ledger_.attempts_of(id)) {
        const Attempt& attempt = ledger_.attempts().at(key);
        if (attempt.cancelling) return "is being cancelled";
        if (attempt.resuming) return "waits for CPUs to resume";
    }
    if (job->tasks.pending.empty()) return std::nullopt;
    if (const auto obstacle = ledger_.pool().never_fits(job->request)) return obstacle->problem;
    if (!ledger_.resuming().empty()) {
        return fmt::format("waits for job {} to resume", ledger_.resuming().begin()->job);
    }
    const JobId first = *ledger_.line().begin();
    if (first != id) return fmt::format("waits behind job {}", first);
    return ledger_.pool().shortage(job->request);
}

}  // namespace rmgr
