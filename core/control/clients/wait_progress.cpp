#include "core/control/clients/wait_progress.hpp"

#include <utility>

namespace rmgr::control {
namespace {

void move_tasks(TaskCounts& counts, JobState ending, std::int64_t count) {
    counts[ending] += count;
    counts.pending -= count;
}

TaskCounts counts_in(const JobStatus& status, const RangeSet& positions) {
    TaskCounts counts{.total = positions.size(), .pending = positions.size()};
    for (const JobState state : every_ending) {
        move_tasks(counts, state, status.in(state).shared_with(positions).size());
    }
    return counts;
}

}  // namespace

WaitProgress::WaitProgress(State& state, const message::Wait& request)
    : wants_progress_(request.progress) {
    if (request.ids.empty()) return;
    // Ids are given out in order, so only the first and the last need to be checked.
    for (const JobId id : {request.ids.front(), request.ids.ranges().back().last}) {
        if (state.cluster().find(id) == nullptr && !state.storage().status_of(id)) {
            throw state.history().no_such_job(id);
        }
    }
    RangeSet whole = request.ids;
    for (const TaskRange& range : request.tasks) {
        const Job* job = state.cluster().find(range.job);
        if (!whole.contains(range.job) || (job != nullptr && !job->is_array())) continue;
        whole.remove(RangeSet{range.job});
        add_part(state, range.job,
                 state.history().positions_in(range.job, request.tasks).value_or(RangeSet{}));
    }
    RangeSet ended;
    RangeSet unfinished;
    whole.for_each([&](JobId id) {
        const Job* job = state.cluster().find(id);
        if (job == nullptr) {
            ended.add(id);
            return;
        }
        unfinished.add(id);
        add_counts(job->tasks.counts);
        if (job->is_array()) arrays_.add(id);
        if (job->tasks.counts.state() == JobState::held) news_.held.add(id);
        if (job->tasks.counts.state() == JobState::paused) news_.paused.add(id);
    });
    remaining_.add(unfinished);
    for (const RangeSet::Range& range : ended.ranges()) add_ended(state, range);
}

void WaitProgress::add_part(State& state, JobId id, const RangeSet& positions) {
    const JobStatus status = state.storage().status_of(id).value_or(JobStatus{});
    const TaskCounts counts = counts_in(status, positions);
    add_counts(counts);
    if (counts.pending == 0) {
        end(id, counts.succeeded == counts.total);
        return;
    }
    if (status.in(JobState::held).shared_with(positions).size() == counts.pending) {
        news_.held.add(id);
    }
    if (status.in(JobState::paused).shared_with(positions).size() == counts.pending) {
        news_.paused.add(id);
    }
    remaining_.add(id);
    parts_[id] = {positions, counts};
}

void WaitProgress::add_ended(State& state, RangeSet::Range ids) {
    std::int64_t plain_successes = ids.last - ids.first + 1;
    state.history().for_each_notable(ids, [&](JobId id, JobState ending, bool is_array) {
        --plain_successes;
        if (ending != JobState::succeeded) news_.unsuccessful.add(id);
        if (!is_array) {
            add_counts(counts_of_plain(ending));
            return;
        }
        if (const auto counts = state.history().array_counts(id)) {
            add_counts(*counts);
            return;
        }
        const JobStatus pruned = state.storage().status_of(id).value_or(JobStatus{});
        add_counts(counts_in(pruned, pruned.numbering.all()));
    });
    add_counts({.total = plain_successes, .succeeded = plain_successes});
}

void WaitProgress::add_counts(TaskCounts counts) {
    news_.tasks.total += counts.total;
    news_.tasks.pending += counts.total;
    for (const JobState state : every_ending) move_tasks(news_.tasks, state, counts[state]);
}

void WaitProgress::follow(const BatchSummary& batch, const ClusterState& cluster) {
    for (const TaskEnding& ending : batch.task_endings) follow(ending);
    for (const JobEnding& ending : batch.endings) {
        // `retry` may have reopened the job in the same batch.
        if (!remaining_.contains(ending.job) || cluster.find(ending.job) != nullptr) continue;
        if (!arrays_.contains(ending.job)) move_tasks(news_.tasks, ending.state, 1);
        has_progressed_ = true;
        end(ending.job, ending.state == JobState::succeeded);
    }
}

void WaitProgress::follow(const TaskEnding& ending) {
    if (!remaining_.contains(ending.job)) return;
    const auto part = parts_.find(ending.job);
    const bool whole = part == parts_.end();
    const std::int64_t count =
        (ending.reopened ? -1 : 1) *
        (whole ? ending.positions : ending.positions.shared_with(part->second.positions)).size();
    move_tasks(news_.tasks, ending.state, count);
    has_progressed_ = has_progressed_ || count != 0;
    if (whole) return;
    TaskCounts& counts = part->second.counts;
    move_tasks(counts, ending.state, count);
    if (counts.pending == 0) end(ending.job, counts.succeeded == counts.total);
}

void WaitProgress::end(JobId id, bool succeeded) {
    remaining_.remove(RangeSet{id});
    if (!succeeded) news_.unsuccessful.add(id);
}

message::WaitUpdate WaitProgress::take_news() {
    has_progressed_ = false;
    news_.remaining = remaining_.size();
    return std::exchange(news_, {.tasks = news_.tasks});
}

}  // namespace rmgr::control
