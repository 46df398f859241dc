#include "core/state/cluster_state.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>

namespace rmgr {
namespace {

RangeSet* waiting_in(Tasks& tasks, JobState state) {
    switch (state) {
        case JobState::held: return &tasks.held;
        case JobState::pending: return &tasks.pending;
        case JobState::paused: return &tasks.paused;
        default: return nullptr;
    }
}

void take_out(Tasks& tasks, const RangeSet& which) {
    for (const JobState from : {JobState::held, JobState::pending, JobState::paused}) {
        tasks.counts[from] -= waiting_in(tasks, from)->remove(which);
    }
}

void put_in(Tasks& tasks, const RangeSet& which, JobState state) {
    tasks.counts[state] += which.size();
    if (RangeSet* set = waiting_in(tasks, state)) set->add(which);
}

JobState destination(const Event& event) {
    if (const auto outcome = event.outcome()) return *outcome;
    switch (event.kind) {
        case EventKind::held: return JobState::held;
        case EventKind::paused: return JobState::paused;
        case EventKind::released:
        case EventKind::resumed: return JobState::pending;
        default: throw std::logic_error{"this event needs an attempt"};
    }
}

}  // namespace

Transition ClusterState::apply(Event event) {
    const JobId id = event.job;
    if (event.kind == EventKind::submitted) {
        Tasks tasks{.counts = {.total = event.tasks.size()}};
        put_in(tasks, event.tasks, event.state);
        const TaskCounts counts = tasks.counts;
        restore(id, *event.spec, std::move(tasks));
        const bool in_array = event.spec->numbering.has_value();
        return {.event = std::move(event), .counts = counts, .in_array = in_array};
    }
    Job& job = jobs_.at(id);
    const auto key = event.attempt;
    const bool was_dispatched = key && attempts_.contains(*key);
    const bool had_notes = !job.notes().empty();
    const bool ends_tasks = event.outcome().has_value();
    const bool reopens = event.kind == EventKind::retried;
    const bool had_unstarted = job.has_unstarted_tasks();
    const bool starts_or_waits =
        event.kind == EventKind::started || event.kind == EventKind::retrying;

    --job_counts_[job.tasks.counts.state()];
    // A scan of the queue may point to this shape, so the job must not get a new copy of it.
    const std::shared_ptr<Shape> own_shape = job.details().queued_as;
    const bool was_queued = dequeue(id, job);
    RangeSet were_held;
    if (event.kind == EventKind::skipped) {
        were_held = event.tasks;
        were_held.remove(job.tasks.pending);
    }
    auto usage_record =
        event.result ? std::optional{finish_accounting(key.value(), *event.result)} : std::nullopt;
    std::vector<NodeId> lost_on;
    if (event.result && (event.result->reason == Reason::lost || !event.result->usage.run_time) &&
        event.result->reason != Reason::launch) {
        for (const Share& share : attempts_.at(key.value()).allocation)
            lost_on.push_back(share.node);
    }
    // A remote result must be synced. Otherwise a power cut here would make us launch the attempt
    // again, after its worker has forgotten it.
    const bool ends_remotely =
        event.result &&
        std::ranges::any_of(attempts_.at(key.value()).allocation, [&](const Share& share) {
            return pool_.nodes().at(share.node).spec.remote;
        });
    if (event.kind == EventKind::edited) occupy_all(id, -1);
    key ? apply_to_attempt(event, *key, job) : apply_to_tasks(event, job);
    take_notes(id, job, event.notes);
    if (event.kind == EventKind::edited) occupy_all(id, 1);
    if (ends_tasks && had_notes) {
        TaskNotes& notes = job.details_->notes;
        for (const auto& range : event.tasks.ranges()) {
            notes.erase(notes.lower_bound(range.first), notes.upper_bound(range.last));
        }
        job.details_->backing_off.remove(event.tasks);
    }

    Transition transition{.counts = job.tasks.counts,
                          .usage_record = std::move(usage_record),
                          .lost_on = std::move(lost_on),
                          .were_held = std::move(were_held),
                          .in_array = job.is_array(),
                          .had_notes = had_notes,
                          .watched = job.rules().watched};
    transition.new_attempt = key && !was_dispatched;
    transition.durable =
        event.result ? ends_remotely : event.kind != EventKind::started || !was_dispatched;
    if (key && attempts_.contains(*key)) transition.attempt = attempts_.at(*key);
    transition.event = std::move(event);

    const JobState state = job.tasks.counts.state();
    const bool start_changed = had_unstarted != job.has_unstarted_tasks();
    if (has_ended(state)) {
        link(id, job, false);
        --jobs_by_user_[job.subqueue().owner.user];
        jobs_.erase(id);
    } else {
        ++job_counts_[state];
        enqueue(id, job, was_queued);
    }
    if (has_ended(state) || reopens || start_changed) reconsider_dependents(id, false);
    if (ends_tasks || reopens || starts_or_waits) reconsider_dependents(id, true);
    return transition;
}

void ClusterState::apply_to_tasks(const Event& event, Job& job) {
    if (event.kind == EventKind::edited) {
        if (!event.spec) return;
        link(event.job, job, false);
        adopt(event.job, job, *event.spec);
    } else if (event.kind == EventKind::retried) {
        job.tasks.counts[event.state] -= event.tasks.size();
        put_in(job.tasks, event.tasks, JobState::pending);
    } else {
        take_out(job.tasks, event.tasks);
        put_in(job.tasks, event.tasks, destination(event));
    }
}

void ClusterState::begin_attempt(const Event& event, const AttemptKey& key, Job& job) {
    const bool prefetched = event.kind == EventKind::dispatched;
    Attempt attempt{.allocation = event.allocation,
                    .prefetched = prefetched,
                    .leased = event.leased,
                    .running_since = now_.wall};
    std::shared_ptr<Shape> shape;
    if (const auto earlier = attempts_.find(key); earlier != attempts_.end()) {
        attempt.cancelling = earlier->second.cancelling;
        attempt.leased = earlier->second.leased;
        shape = accounting_.at(key).shape;
        --job.tasks.counts.pending;
        remove_attempt(key, std::nullopt);
    } else {
        const Request& request = job.request_at(event.tasks.front());
        shape = &request == &job.request() ? job.shape_ : shape_for(job, job.subqueue(), request);
        take_out(job.tasks, event.tasks);
    }
    ++job.tasks.counts[attempt.state()];
    restore(key, attempt);
    if (!shape) return;
    if (!prefetched) ++shape->running[event.allocation.front().node];
    accounting_.at(key).shape = std::move(shape);
}

void ClusterState::remove_attempt(const AttemptKey& key, const std::optional<Result>& result) {
    end_loans_of(key);
    occupy(key, -1);
    const Attempt attempt = std::move(attempts_.extract(key).mapped());
    const auto known = std::move(accounting_.extract(key).mapped().shape);
    resuming_.erase(key);
    warned_.erase(key);
    if (attempt.prefetched) {
        if (const auto place = std::ranges::find(prefetched_, key); place != prefetched_.end())
            prefetched_.erase(place);
        return;
    }
    pool_.release(attempt.allocation, !attempt.paused);
    keep_others_pinned(attempt.allocation);
    if (!known) return;
    Shape& shape = *known;
    const NodeId node = attempt.allocation.front().node;
    if (--shape.running[node] == 0) shape.running.erase(node);
    if (result) shape.last_run = result->usage.run_time;
}

void ClusterState::apply_to_attempt(const Event& event, const AttemptKey& key, Job& job) {
    if (event.kind == EventKind::started || event.kind == EventKind::dispatched) {
        begin_attempt(event, key, job);
        return;
    }
    Attempt& attempt = attempts_.at(key);
    --job.tasks.counts[attempt.state()];
    if (event.result || event.kind == EventKind::returned) {
        // A worker returns prefetched tasks by itself if the running ones are long, so prefetching
        // stops.
        if (Shape* shape = shape_of(key); shape && !event.result && !attempt.returning)
            shape->last_run.reset();
        remove_attempt(key, event.result);
        put_in(job.tasks, event.tasks, event.outcome().value_or(JobState::pending));
        return;
    }
    if (event.kind == EventKind::paused || event.kind == EventKind::preempted) end_loans_of(key);
    occupy(key, -1);
    change_attempt(event, key, job);
    index_attempt(key);
    ++job.tasks.counts[attempt.state()];
}

void ClusterState::change_attempt(const Event& event, const AttemptKey& key, const Job& job) {
    Attempt& attempt = attempts_.at(key);
    const auto pause = [&](bool resuming) {
        attempt.ran = time_run(key);
        attempt.resuming = resuming;
        if (!std::exchange(attempt.paused, true)) pool_.lend_cpus(attempt.allocation);
        keep_others_pinned(attempt.allocation);
        if (attempt.preemption != Preemption::pause) return;
        attempt.preemption.reset();
        attempt.preempt_at.reset();
    };
    switch (event.kind) {
        case EventKind::signalled: break;
        case EventKind::recalling: attempt.returning = event.state; break;
        case EventKind::paused: pause(false); break;
        case EventKind::resuming: attempt.resuming = true; break;
        case EventKind::resumed:
            attempt.paused = attempt.resuming = false;
            attempt.running_since = now_.wall;
            accounting_.at(key).since = now_.steady - attempt.ran;
            pool_.reclaim_cpus(attempt.allocation);
            break;
        case EventKind::cancelling:
            attempt.cancelling = true;
            attempt.resuming = false;
            attempt.preempt_at.reset();
            break;
        case EventKind::preempting: {
            const QueueSettings& queue = job.subqueue().queue->settings;
            attempt.preemption = event.moving ? Preemption::requeue : queue.preempt;
            attempt.preempt_at = now_.wall_at(now_.steady + queue.preempt_grace);
            break;
        }
        case EventKind::preempted:
            attempt.preempt_at.reset();
            attempt.resuming = false;
            if (attempt.preemption == Preemption::pause) pause(true);
            break;
        default: throw std::logic_error{"this event is not for an attempt"};
    }
}

void ClusterState::index_attempt(const AttemptKey& key) {
    const Attempt& attempt = attempts_.at(key);
    attempt.resuming ? (void)resuming_.insert(key) : (void)resuming_.erase(key);
    attempt.preempt_at ? (void)warned_.insert(key) : (void)warned_.erase(key);
    occupy(key, 1);
}

// Under `adaptive`, jobs share a shape only if they share a prediction.
std::shared_ptr<Shape> ClusterState::shape_for(const Job& job, Subqueue& subqueue,
                                               const Request& request) {
    SimilarityKey similarity;
    if (subqueue.is_adaptive()) {
        similarity = job.similarity_;
        if (!predictor_.knows_command(subqueue.owner.user, similarity)) similarity.command = 0;
    }
    return PendingQueue::shape_of(subqueue, request, similarity, pool_);
}

void ClusterState::adopt(JobId id, Job& job, const SchedulingSpec& spec) {
    job.similarity_ = spec.similarity;
    job.shape_ = shape_for(job, pending_.subqueue_of(spec.owner), spec.request);
    if (!job.details_ && !spec.numbering && !spec.attached && spec.rules == Rules{}) return;
    Job::Details& details = job.own_details();
    details.rules = spec.rules;
    details.array = spec.numbering.has_value();
    if (spec.numbering) details.numbering = *spec.numbering;
    details.attached = spec.attached;
    details.awaits_begin = spec.rules.begin > now_.wall;
    link(id, job, true);
}

void ClusterState::link(JobId id, const Job& job, bool linked) {
    const auto set = [&](auto& index, const auto& entry) {
        linked ? (void)index.insert(entry) : (void)index.erase(entry);
    };
    for (std::size_t place = 0; const Dependency& dependency : job.rules().dependencies) {
        set(dependents_, std::tuple{dependency.job, dependency.follows_tasks(), id, place++});
    }
    if (!job.has_begun()) set(begins_, std::pair{*job.rules().begin, id});
}

void ClusterState::take_notes(JobId id, Job& job, const TaskNotes& notes) {
    for (const auto& [position, note] : notes) {
        Job::Details& details = job.own_details();
        const auto earlier_due = std::exchange(details.notes[position], note).due;
        if (!note.due || note.due == earlier_due || *note.due <= now_.wall) continue;
        // The wall clock may have been set back while no broker ran.
        const Duration longest =
            std::max(longest_back_off, job.rules().retry_delay.value_or(Duration{}));
        const Duration end = now_.steady + std::min<Duration>(*note.due - now_.wall, longest);
        details.backing_off.add(position);
        back_off_ends_[{id, position}] = end;
        back_offs_.emplace(end, id, position);
    }
}

void ClusterState::restore(JobId id, const SchedulingSpec& spec, Tasks tasks,
                           const TaskNotes& notes, std::optional<WallTime> submitted_at) {
    Job& job = jobs_[id];
    job.tasks = std::move(tasks);
    ++job_counts_[job.tasks.counts.state()];
    ++jobs_by_user_[spec.owner.user];
    adopt(id, job, spec);
    take_notes(id, job, notes);
    job.waiting_since_ = now_.steady_at(std::min(submitted_at.value_or(now_.wall), now_.wall));
    enqueue(id, job, true);
}

void ClusterState::restore(const AttemptKey& key, const Attempt& attempt) {
    attempts_.emplace(key, attempt);
    const Job& job = jobs_.at(key.job);
    RunAccounting& accounting = accounting_[key];
    accounting.since = std::min(now_.steady_at(attempt.running_since), now_.steady) - attempt.ran;
    if (attempt.prefetched) {
        if (pool_.nodes().at(attempt.allocation.front().node).online) prefetched_.push_back(key);
        return;
    }
    accounting.prediction = predictor_.predict(job.subqueue().owner.user, job.similarity_,
                                               job.request_at(position_of(key)));
    pool_.book(attempt.allocation, !attempt.paused);
    index_attempt(key);
}

bool ClusterState::is_on(const AttemptKey& key, NodeId node) const {
    const auto found = attempts_.find(key);
    return found != attempts_.end() &&
           std::ranges::count(found->second.allocation, node, &Share::node) > 0;
}

std::vector<AttemptKey> ClusterState::attempts_on(NodeId node) const {
    std::vector<AttemptKey> keys;
    for (const auto& [key, attempt] : attempts_) {
        if (std::ranges::count(attempt.allocation, node, &Share::node) > 0) keys.push_back(key);
    }
    return keys;
}

const Node* ClusterState::absent_node_of(const AttemptKey& key) const {
    for (const Share& share : attempts_.at(key).allocation) {
        if (const Node& node = pool_.nodes().at(share.node); node.absence) return &node;
    }
    return nullptr;
}

std::int64_t ClusterState::job_count_of(const std::string& user) const {
    return count_in(jobs_by_user_, user);
}

const Job* ClusterState::find(JobId id) const {
    const auto found = jobs_.find(id);
    return found == jobs_.end() ? nullptr : &found->second;
}

std::vector<AttemptKey> ClusterState::attempts_of(JobId id) const {
    std::vector<AttemptKey> keys;
    for (auto entry = attempts_.lower_bound({id, std::numeric_limits<TaskId>::min()});
         entry != attempts_.end() && entry->first.job == id; ++entry) {
        keys.push_back(entry->first);
    }
    return keys;
}

Position ClusterState::position_of(const AttemptKey& key) const {
    return jobs_.at(key.job).numbering().position_of(key.task).value();
}

Shape* ClusterState::shape_of(const AttemptKey& key) const {
    return accounting_.at(key).shape.get();
}

bool ClusterState::resumes_first(const AttemptKey& key) const {
    return !jobs_.at(key.job).subqueue().is_preemptible() && absent_node_of(key) == nullptr;
}

std::optional<AttemptKey> ClusterState::first_to_resume() const {
    const auto found =
        std::ranges::find_if(resuming_, [&](const AttemptKey& key) { return resumes_first(key); });
    return found == resuming_.end() ? std::nullopt : std::optional{*found};
}

bool ClusterState::is_recalling() const {
    return std::ranges::any_of(prefetched_, [&](const AttemptKey& key) {
        return attempts_.at(key).returning.has_value();
    });
}

}  // namespace rmgr
