#include "core/control/context/state.hpp"

#include <fmt/core.h>

namespace rmgr::control {

State::State(Ports ports, InstanceInfo instance, Config config, Now now)
    : ports_(ports),
      instance_(std::move(instance)),
      config_(undo_log_, std::move(config)),
      // The last broker may have died between a commit and its sync.
      needs_sync_(ports.storage->last_job() > 0) {
    Snapshot snapshot = ports_.storage->load(now, config_->policies);
    for (const JobId id : snapshot.unreadable) {
        log(fmt::format("the record of job {} is damaged, so it is cancelled", id));
        ports_.storage->abandon(id, now.wall);
    }
    engine_ = Engine{std::move(snapshot.cluster)};
    engine_.set_pool_counts(config_->pool.counted);
    inherited_runs_ = std::move(snapshot.attached);
}

Engine& State::engine() {
    // A transition takes about 2 KB, and one request can change a million jobs.
    constexpr std::size_t max_unrecorded = 256;
    if (engine_.transition_count() >= max_unrecorded) record();
    return engine_;
}

Storage& State::storage() {
    record();
    return *ports_.storage;
}

History& State::history() {
    record();
    return *ports_.history;
}

void State::record() {
    if (engine_.transition_count() == 0) return;
    const std::vector<Transition> transitions = engine_.take_transitions();
    ports_.storage->record(transitions, cluster(), now().wall);
    summary_.has_events = true;
    for (const Transition& transition : transitions) {
        const Event& event = transition.event;
        summary_.jobs.add(event.job);
        needs_sync_ = needs_sync_ || transition.durable;
        for (const NodeId node : transition.lost_on)
            lost_attempts_.emplace_back(event.attempt.value(), node);
        const bool reopened = event.kind == EventKind::retried;
        if (transition.in_array && (reopened || event.outcome())) {
            summary_.task_endings.push_back(
                {event.job, event.tasks, event.outcome().value_or(event.state), reopened});
        }
        if (const JobState state = transition.counts.state(); has_ended(state))
            summary_.endings.push_back({event.job, state});
    }
}

void State::set_stop(const message::Stop& stop) {
    stop_.edit() = stop;
    request_batch();
}

void State::add_event(EventRecord event) {
    event.time = now().wall;
    storage().add_event(event);
    if (event.job) summary_.jobs.add(*event.job);
    summary_.has_events = true;
}

std::vector<std::pair<AttemptKey, NodeId>> State::take_lost_attempts() {
    record();
    return std::exchange(lost_attempts_, {});
}

void State::reply(const Caller& caller, message::Reply reply) {
    output_.replies.push_back({caller.client, caller.ref, std::move(reply)});
}

void State::refuse(const Caller& caller, const Error& error) {
    reply(caller, message::Failure::from(error));
}

void State::order(NodeId node, WorkerOrder order) {
    output_.orders.push_back({node, std::move(order)});
}

void State::order_for(const AttemptKey& key, WorkerOrder order) {
    if (const auto found = cluster().attempts().find(key); found != cluster().attempts().end())
        this->order(found->second.allocation.front().node, std::move(order));
}

void State::after_commit(std::function<void()> function) {
    undo_log_.is_open() ? after_commit_.push_back(std::move(function)) : function();
}

bool State::inspect_disk() {
    const bool had_problem = disk_problem().has_value();
    disk_ = ports_.committer->inspect(!storage_failure_);
    // A damaged database does not recover.
    if (storage_failure_ && storage_failure_->kind() == ErrorKind::storage) {
        try {
            ports_.committer->probe();
            storage_failure_.reset();
            log("the database can be written again");
            return true;
        } catch (const Error& error) {
            storage_failure_ = error;
        }
    }
    return had_problem != disk_problem().has_value();
}

const std::optional<Error>& State::disk_problem() const {
    if (disk_.folder_problem) return disk_.folder_problem;
    return storage_failure_ ? storage_failure_ : disk_.space_problem;
}

void State::require_disk() const {
    if (const auto& problem = disk_problem()) throw Error{*problem};
}

std::size_t State::output_count() const {
    return output_.orders.size() + output_.actions.size();
}

bool State::begin_batch() {
    batch_requested_ = false;
    if (storage_failure_) return false;
    undo_log_.begin();
    unstored_at_begin_ = engine_.unstored();
    output_at_begin_ = output_count();
    undo_log_.add([this, orders = std::ssize(output_.orders), replies = std::ssize(output_.replies),
                   actions = std::ssize(output_.actions), lines = std::ssize(output_.log)] {
        const auto truncate = [](auto& list, std::ptrdiff_t size) {
            list.erase(list.begin() + size, list.end());
        };
        truncate(output_.orders, orders);
        truncate(output_.replies, replies);
        truncate(output_.actions, actions);
        truncate(output_.log, lines);
    });
    return true;
}

// This is the only place that decides about durability. A batch waits for the disk if anybody is
// about to rely on it: a client is answered, a worker is told something, or a transition allows a
// launch. What is left is mostly the results of jobs. If a power cut takes one of those, its
// attempt is recorded as lost.
BatchSummary State::commit(bool has_requests) {
    record();
    ports_.committer->commit(needs_sync_ || has_requests || output_count() > output_at_begin_,
                             stop().has_value());
    needs_sync_ = false;
    undo_log_.commit();
    lost_attempts_.clear();
    summary_.orders = engine_.take_orders();
    return std::exchange(summary_, {});
}

void State::run_after_commit() {
    for (const auto& function : std::exchange(after_commit_, {})) function();
}

void State::roll_back(const Error& cause) {
    ports_.committer->roll_back(cause);
    undo_log_.roll_back();
    summary_ = {};
    lost_attempts_.clear();
    after_commit_.clear();
    if (is_storage_failure(cause)) storage_failure_ = cause;
    log(cause.line());
    engine_ = Engine{ports_.storage->load(now(), config_->policies).cluster, unstored_at_begin_};
    engine_.set_pool_counts(config_->pool.counted);
}

bool runs_command_of(const ClusterState& cluster, NodeId node, const AttemptKey& key) {
    const auto found = cluster.attempts().find(key);
    return found != cluster.attempts().end() && found->second.allocation.front().node == node;
}

}  // namespace rmgr::control
