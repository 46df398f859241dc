#include "cmd/broker/books.hpp"

#include <algorithm>
#include <utility>

#include "cmd/broker/log.hpp"
#include "exec/system.hpp"

namespace rmgr {

Books::Books(const Instance& instance)
    : store_(instance.database()), catalogue_(store_.database(), instance.logs()) {
    Snapshot snapshot = store_.load();
    for (const JobId id : snapshot.unreadable) {
        log_line("the record of job " + std::to_string(id) + " is damaged, so it is cancelled");
        store_.abandon(id, wall_time());
    }
    engine_ = Engine{std::move(snapshot.ledger)};
    attached_at_start_ = std::move(snapshot.attached);
}

void Books::record() {
    const WallTime now = wall_time();
    for (const Transition& transition : engine_.take_transitions()) {
        store_.record(transition, now);
        batch_.has_events = true;
        durable_ = durable_ || transition.must_be_durable();
        if (const JobState state = transition.tasks.counts.state(); has_ended(state)) {
            batch_.endings.push_back({transition.event.job, state});
        }
    }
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
    Snapshot snapshot = store_.load();
    for (const NodeId id : online_at_commit_) {
        snapshot.ledger.set_online(id, ledger().pool().nodes().at(id).online);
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
