#include "core/ledger.hpp"

#include <limits>
#include <stdexcept>
#include <utility>

namespace rmgr {
namespace {

TaskSet* waiting_in(Tasks& tasks, JobState state) {
    switch (state) {
        case JobState::held: return &tasks.held;
        case JobState::pending: return &tasks.pending;
        case JobState::paused: return &tasks.paused;
        default: return nullptr;
    }
}

// Moves `which` to `state` from wherever they wait.
void move_waiting(Tasks& tasks, const TaskSet& which, JobState state) {
    for (const JobState from : {JobState::held, JobState::pending, JobState::paused}) {
        TaskSet& set = *waiting_in(tasks, from);
        const std::int64_t before = set.size();
        set.remove(which);
        tasks.counts[from] -= before - set.size();
    }
    tasks.counts[state] += which.size();
    if (TaskSet* set = waiting_in(tasks, state)) set->add(which);
}

}  // namespace

Transition Ledger::apply(Event event) {
    if (event.kind == EventKind::submitted) {
        const std::int64_t total = event.tasks.size();
        restore(event.job,
                {event.request,
                 {.pending = event.tasks, .counts = {.total = total, .pending = total}}});
    }
    Job& job = jobs_.at(event.job);
    --job_counts_[job.tasks.counts.state()];
    if (event.attempt) {
        apply_to_attempt(event, *event.attempt, job.tasks);
    } else {
        apply_to_waiting(event, job.tasks);
    }
    update_line(event.job, job);

    Transition transition{std::move(event), job.tasks, std::nullopt};
    if (const auto& key = transition.event.attempt; key && attempts_.contains(*key)) {
        transition.attempt = attempts_.at(*key);
    }
    if (const JobState state = job.tasks.counts.state(); has_ended(state)) {
        jobs_.erase(transition.event.job);
    } else {
        ++job_counts_[state];
    }
    return transition;
}

void Ledger::apply_to_waiting(const Event& event, Tasks& tasks) {
    switch (event.kind) {
        case EventKind::submitted: break;
        case EventKind::held: move_waiting(tasks, event.tasks, JobState::held); break;
        case EventKind::paused: move_waiting(tasks, event.tasks, JobState::paused); break;
        case EventKind::released:
        case EventKind::resumed: move_waiting(tasks, event.tasks, JobState::pending); break;
        case EventKind::cancelled: move_waiting(tasks, event.tasks, JobState::cancelled); break;
        default: throw std::logic_error{"this event needs an attempt"};
    }
}

void Ledger::apply_to_attempt(const Event& event, const AttemptKey& key, Tasks& tasks) {
    if (event.kind == EventKind::started) {
        move_waiting(tasks, TaskSet{key.task}, JobState::running);
        restore(key, {event.allocation});
        return;
    }
    Attempt& attempt = attempts_.at(key);
    if (event.kind == EventKind::signalled) return;

    --tasks.counts[attempt.state()];
    attempt.resuming = event.kind == EventKind::resuming;
    resuming_.erase(key);
    switch (event.kind) {
        case EventKind::paused:
            if (!std::exchange(attempt.paused, true)) pool_.lend_cpus(attempt.allocation);
            break;
        case EventKind::resuming: resuming_.insert(key); break;
        case EventKind::resumed:
            attempt.paused = false;
            pool_.reclaim_cpus(attempt.allocation);
            break;
        case EventKind::cancelling: attempt.cancelling = true; break;
        case EventKind::succeeded:
        case EventKind::failed:
        case EventKind::cancelled:
            if (attempt.paused) pool_.reclaim_cpus(attempt.allocation);
            pool_.release(attempt.allocation);
            attempts_.erase(key);
            ++tasks.counts[event.result.state];
            return;
        default: throw std::logic_error{"this event is not for an attempt"};
    }
    ++tasks.counts[attempt.state()];
}

void Ledger::restore(JobId id, Job job) {
    ++job_counts_[job.tasks.counts.state()];
    update_line(id, job);
    jobs_.emplace(id, std::move(job));
}

void Ledger::restore(const AttemptKey& key, const Attempt& attempt) {
    attempts_.emplace(key, attempt);
    pool_.book(attempt.allocation);
    if (attempt.paused) pool_.lend_cpus(attempt.allocation);
    if (attempt.resuming) resuming_.insert(key);
}

void Ledger::describe_node(NodeId id, std::string name, const Amounts& capacity) {
    const auto known = pool_.nodes().find(id);
    const bool resized = known == pool_.nodes().end() || known->second.capacity != capacity;
    pool_.describe(id, std::move(name), capacity);
    if (!resized) return;
    for (const auto& [job_id, job] : jobs_) update_line(job_id, job);
}

void Ledger::update_line(JobId id, const Job& job) {
    if (job.tasks.pending.empty() || pool_.never_fits(job.request)) {
        line_.erase(id);
    } else {
        line_.insert(id);
    }
}

const Job* Ledger::find(JobId id) const {
    const auto found = jobs_.find(id);
    return found == jobs_.end() ? nullptr : &found->second;
}

std::vector<AttemptKey> Ledger::attempts_of(JobId id) const {
    std::vector<AttemptKey> keys;
    for (auto entry = attempts_.lower_bound({id, std::numeric_limits<TaskId>::min()});
         entry != attempts_.end() && entry->first.job == id; ++entry) {
        keys.push_back(entry->first);
    }
    return keys;
}

}  // namespace rmgr
