// Finds the task of a job that may start next. A dependency keeps no state: it holds a job back
// while the parent is unfinished, and the job is skipped at once if the parent ends the wrong way.
#include <algorithm>
#include <limits>

#include "core/state/cluster_state.hpp"

namespace rmgr {

// If task `number` is unfinished, returns the last of the consecutive unfinished tasks from there.
std::optional<TaskId> ClusterState::unfinished_through(JobId id, TaskId number) const {
    const Job* job = find(id);
    const auto position = job != nullptr ? job->numbering().position_of(number) : std::nullopt;
    if (!position) return std::nullopt;
    for (const RangeSet* set : {&job->tasks.pending, &job->tasks.held, &job->tasks.paused}) {
        if (const auto range = set->from(*position); range && range->first == *position) {
            return job->numbering().number_at(range->last);
        }
    }
    const auto attempt = attempts_.lower_bound({id, number, 0});
    const bool running =
        attempt != attempts_.end() && attempt->first.job == id && attempt->first.task == number;
    return running ? std::optional{number} : std::nullopt;
}

bool ClusterState::waits_for(const Dependency& dependency) const {
    if (dependency.condition == Condition::after_start) {
        const Job* job = find(dependency.job);
        if (job == nullptr || !dependency.task) return job != nullptr && job->has_unstarted_tasks();
        const auto attempt = attempts_.lower_bound({dependency.job, *dependency.task, 0});
        if (attempt != attempts_.end() && attempt->first.job == dependency.job &&
            attempt->first.task == *dependency.task)
            return attempt->second.prefetched;
    }
    if (dependency.task) return unfinished_through(dependency.job, *dependency.task).has_value();
    return jobs_.contains(dependency.job);
}

std::optional<Position> ClusterState::next_task(const Job& job) const {
    const Tasks& tasks = job.tasks;
    if (tasks.pending.empty()) return std::nullopt;
    if (!job.details_) return tasks.pending.front();

    const Rules& rules = job.rules();
    if (!job.has_begun()) return std::nullopt;
    if (job.begun() >= rules.max_running.value_or(most_tasks)) return std::nullopt;
    std::vector<JobId> followed;
    const bool is_enough = rules.any_dependency &&
                           !std::ranges::all_of(rules.dependencies, [&](const Dependency& one) {
                               return waits_for(one);
                           });
    // The search goes backwards, because the latest parent tends to end last.
    for (std::size_t place = is_enough ? 0 : rules.dependencies.size(); place > 0; --place) {
        const Dependency& dependency = rules.dependencies[place - 1];
        if (!waits_for(dependency)) continue;
        if (dependency.condition != Condition::after_each) return std::nullopt;
        followed.push_back(dependency.job);
    }
    for (Position from = 1; const auto range = tasks.pending.from(from);) {
        const Position position = from = range->first;
        if (const auto resting = job.backing_off().from(position);
            resting && resting->first == position) {
            from = resting->last + 1;
        }
        for (const JobId parent : followed) {
            const TaskId number = job.numbering().number_at(position);
            if (const auto last = unfinished_through(parent, number)) {
                from =
                    std::max(from, position + job.numbering().positions_of(number, *last).size());
            }
        }
        if (from == position) return position;
    }
    return std::nullopt;
}

bool ClusterState::dequeue(JobId id, Job& job) {
    const auto own = job.details_ ? std::move(job.details_->queued_as) : nullptr;
    return pending_.leave(own ? *own : *job.shape_, {job.rules().priority, id});
}

void ClusterState::enqueue(JobId id, Job& job, bool was_queued) {
    const auto position = next_task(job);
    if (!position) return;
    if (!was_queued) job.waiting_since_ = now_.steady;
    Shape* shape = job.shape_.get();
    if (const Request& request = job.request_at(*position); &request != &job.request()) {
        shape = (job.details_->queued_as = shape_for(job, job.subqueue(), request)).get();
    }
    pending_.enter(*shape, {job.rules().priority, id});
}

void ClusterState::reconsider(JobId id) {
    const auto found = jobs_.find(id);
    if (found == jobs_.end()) return;
    // A scan of the queue may point to this shape, so the job must not get a new copy of it.
    const std::shared_ptr<Shape> own_shape = found->second.details().queued_as;
    enqueue(id, found->second, dequeue(id, found->second));
}

std::vector<std::pair<JobId, Dependency>> ClusterState::dependents(JobId parent,
                                                                   bool on_tasks) const {
    std::vector<std::pair<JobId, Dependency>> found;
    for (auto entry = dependents_.lower_bound({parent, on_tasks, 0, 0}); entry != dependents_.end();
         ++entry) {
        const auto& [of, follows_tasks, child, place] = *entry;
        if (of != parent || follows_tasks != on_tasks) break;
        found.emplace_back(child, jobs_.at(child).rules().dependencies.at(place));
    }
    return found;
}

void ClusterState::reconsider_dependents(JobId parent, bool on_tasks) {
    for (const auto& [child, dependency] : dependents(parent, on_tasks)) reconsider(child);
}

void ClusterState::advance(Now now) {
    now_ = now;
    std::erase_if(reservations_, [&](const Reservation& one) { return one.end <= now.wall; });
    while (!begins_.empty() && begins_.begin()->first <= now.wall) {
        const JobId id = begins_.extract(begins_.begin()).value().second;
        jobs_.at(id).details_->awaits_begin = false;
        reconsider(id);
    }
    while (!back_offs_.empty() && std::get<Duration>(*back_offs_.begin()) <= now.steady) {
        const auto [end, id, position] = back_offs_.extract(back_offs_.begin()).value();
        // The task may have been cancelled and retried since, and be in a later back-off.
        const auto current = back_off_ends_.find({id, position});
        if (current == back_off_ends_.end() || current->second != end) continue;
        back_off_ends_.erase(current);
        const auto job = jobs_.find(id);
        if (job == jobs_.end() || !job->second.details_) continue;
        job->second.details_->backing_off.remove(RangeSet{position});
        reconsider(id);
    }
}

std::optional<WallTime> ClusterState::next_begin() const {
    return begins_.empty() ? std::nullopt : std::optional{begins_.begin()->first};
}

std::optional<Duration> ClusterState::next_retry() const {
    return back_offs_.empty() ? std::nullopt
                              : std::optional{std::get<Duration>(*back_offs_.begin())};
}

}  // namespace rmgr
