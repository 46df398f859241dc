#include "cmd/broker/clients/tally.hpp"

#include <array>
#include <utility>

namespace rmgr {
namespace {

void move_tasks(TaskCounts& counts, JobState ending, std::int64_t count) {
    counts[ending] += count;
    counts.pending -= count;
}

TaskCounts counts_in(const JobStatus& standing, const RangeSet& positions) {
    TaskCounts counts{.total = positions.size(), .pending = positions.size()};
    for (const JobState state : every_ending) {
        move_tasks(counts, state, standing.in(state).shared_with(positions).size());
    }
    return counts;
}

}  // namespace

Tally::Tally(Books& books, const message::Wait& request) : progress_(request.progress) {
    if (request.ids.empty()) return;
    // Every id between these two has been a job's.
    for (const JobId id : {request.ids.front(), request.ids.ranges().back().last}) {
        if (books.cluster().find(id) == nullptr && !books.store().status_of(id)) {
            throw books.job_queries().no_such_job(id);
        }
    }
    RangeSet whole = request.ids;
    for (const TaskRange& range : request.tasks) {
        const Job* job = books.cluster().find(range.job);
        if (!whole.contains(range.job) || (job != nullptr && !job->is_array())) continue;
        whole.remove(RangeSet{range.job});
        add_part(books, range.job,
                 books.job_queries().positions_in(range.job, request.tasks).value_or(RangeSet{}));
    }
    RangeSet ended;
    RangeSet unfinished;
    whole.for_each([&](JobId id) {
        const Job* job = books.cluster().find(id);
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
    for (const RangeSet::Range& range : ended.ranges()) add_ended(books, range);
}

void Tally::add_part(Books& books, JobId id, const RangeSet& positions) {
    const JobStatus standing = books.store().status_of(id).value_or(JobStatus{});
    const TaskCounts counts = counts_in(standing, positions);
    add_counts(counts);
    if (counts.pending == 0) {
        end(id, counts.succeeded == counts.total);
        return;
    }
    if (standing.in(JobState::held).shared_with(positions).size() == counts.pending) {
        news_.held.add(id);
    }
    if (standing.in(JobState::paused).shared_with(positions).size() == counts.pending) {
        news_.paused.add(id);
    }
    remaining_.add(id);
    parts_[id] = {positions, counts};
}

void Tally::add_ended(Books& books, RangeSet::Range ids) {
    std::int64_t plain_successes = ids.last - ids.first + 1;
    books.job_queries().for_each_notable(ids, [&](JobId id, JobState state, bool is_array) {
        --plain_successes;
        if (state != JobState::succeeded) news_.unsuccessful.add(id);
        if (!is_array) {
            add_counts(counts_of_plain(state));
            return;
        }
        if (const auto counts = books.job_queries().array_counts(id)) {
            add_counts(*counts);
            return;
        }
        const JobStatus pruned = books.store().status_of(id).value_or(JobStatus{});
        add_counts(counts_in(pruned, pruned.numbering.all()));
    });
    add_counts({.total = plain_successes, .succeeded = plain_successes});
}

void Tally::add_counts(TaskCounts counts) {
    news_.tasks.total += counts.total;
    news_.tasks.pending += counts.total;
    for (const JobState state : every_ending) move_tasks(news_.tasks, state, counts[state]);
}

void Tally::follow(const Batch& batch, const ClusterState& cluster) {
    for (const TaskEnding& ending : batch.task_endings) follow(ending);
    for (const Ending& ending : batch.endings) {
        // `retry` may have reopened it in the same batch.
        if (!remaining_.contains(ending.job) || cluster.find(ending.job) != nullptr) continue;
        if (!arrays_.contains(ending.job)) move_tasks(news_.tasks, ending.state, 1);
        moved_ = true;
        end(ending.job, ending.state == JobState::succeeded);
    }
}

void Tally::follow(const TaskEnding& ending) {
    if (!remaining_.contains(ending.job)) return;
    const auto part = parts_.find(ending.job);
    const bool whole = part == parts_.end();
    const std::int64_t count =
        (ending.reopened ? -1 : 1) *
        (whole ? ending.positions : ending.positions.shared_with(part->second.positions)).size();
    move_tasks(news_.tasks, ending.state, count);
    moved_ = moved_ || count != 0;
    if (whole) return;
    TaskCounts& counts = part->second.counts;
    move_tasks(counts, ending.state, count);
    if (counts.pending == 0) end(ending.job, counts.succeeded == counts.total);
}

void Tally::end(JobId id, bool succeeded) {
    remaining_.remove(RangeSet{id});
    if (!succeeded) news_.unsuccessful.add(id);
}

message::WaitNews Tally::take_news() {
    moved_ = false;
    news_.remaining = remaining_.size();
    return std::exchange(news_, {.tasks = news_.tasks});
}

}  // namespace rmgr
