#include "cmd/broker/books.hpp"

#include <algorithm>
#include <utility>

#include "cmd/broker/log.hpp"
#include "exec/system.hpp"

namespace rmgr {

Now current_time() {
    return {wall_time(), std::chrono::floor<Duration>(Clock::now().time_since_epoch())};
}

Books::Books(const Instance& instance)
    : store_(instance.database()), catalogue_(store_.database(), instance.logs()) {
    Snapshot snapshot = store_.load(current_time());
    for (const JobId id : snapshot.unreadable) {
        log_line("the record of job " + std::to_string(id) + " is damaged, so it is cancelled");
        store_.abandon(id, wall_time());
    }
    engine_ = Engine{std::move(snapshot.ledger)};
    attached_at_start_ = std::move(snapshot.attached);
}

void Books::record() {
    const std::vector<Transition> transitions = engine_.take_transitions();
    store_.record(transitions, ledger(), wall_time());
    for (const Transition& transition : transitions) {
        const Event& event = transition.event;
        batch_.has_events = true;
        durable_ = durable_ || transition.durable;
        const bool reopened = event.kind == EventKind::retried;
        if (transition.in_array && (reopened || event.outcome())) {
            batch_.task_endings.push_back(
                {event.job, event.tasks, event.outcome().value_or(event.state), reopened});
        }
        if (const JobState state = transition.counts.state(); has_ended(state)) {
            batch_.endings.push_back({event.job, state});
        }
    }
}

void Books::add_event(const EventRecord& event) {
    record();
    store_.add_event(event);
    batch_.has_events = true;
}

Batch Books::commit() {
    record();
    store_.commit(std::exchange(durable_, false));
    batch_.orders = engine_.take_orders();
    online_at_commit_.clear();
    for (const auto& [id, node] : ledger().pool().nodes()) {
        if (node.online) online_at_commit_.push_back(id);
    }
    return std::exchange(batch_, {});
}

void Books::require_writable() const {
    if (problem_) throw Error{*problem_};
}

void Books::undo_batch(const Error& cause) {
    log_line(cause.line());
    problem_ = cause;
    batch_ = {};
    durable_ = true;  // the batch may have carried the first sync after a crash
    store_.roll_back();
    Snapshot snapshot = store_.load(current_time());
    // What the workers have told us is not on the disk.
    snapshot.ledger.set_pool_counts(ledger().pool().counted());
    for (const auto& [id, node] : ledger().pool().nodes()) {
        snapshot.ledger.describe_node(id, node.spec);
        snapshot.ledger.set_readings(id, node.readings);
        snapshot.ledger.set_online(id,
                                   node.online && std::ranges::count(online_at_commit_, id) > 0);
    }
    engine_ = Engine{std::move(snapshot.ledger)};
}

void Books::recover() {
    if (!problem_ || problem_->kind() != ErrorKind::storage) return;
    try {
        store_.probe();
        problem_.reset();
        log_line("the database can be written again");
    } catch (const Error& error) {
        problem_ = error;
    }
}

}  // namespace rmgr
