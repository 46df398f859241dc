// Starts, resumes and preempts attempts.
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/engine/engine.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// A full pass continues beyond `depth`. Its cost grows with the pending queue, so the time between
// two full passes grows too.
constexpr Duration full_pass_interval = 1s;
constexpr Duration interval_for_a_shape = 200us;

Duration pause_after_full_pass(std::int64_t candidates) {
    return std::max(full_pass_interval, candidates * interval_for_a_shape);
}

bool could_start_more(const ClusterState& cluster, QueueScan& scan, Planner& planner) {
    return cluster.preemptible_count() > 0 || !planner.lenders().borrowers().empty() ||
           (planner.has_room() && scan.has_other_shapes());
}

bool has_other_prefetched(const ClusterState& cluster, const Shape& shape) {
    return !cluster.prefetched().empty() &&
           cluster.shape_of(cluster.prefetched().front()) != &shape;
}

// Records each queue's front: the first of its jobs that has waited too long and cannot start.
void note_front(const Candidate& candidate, std::set<const Queue*>& fronted, Duration now) {
    Queue& queue = *candidate.shape->subqueue->queue;
    if (candidate.aged && fronted.insert(&queue).second &&
        std::exchange(queue.front, candidate.rank.job) != candidate.rank.job)
        queue.front_since = now;
}

// Tells whether another job has waited for this attempt to start.
bool is_awaited_start(const ClusterState& cluster, const AttemptKey& key) {
    const auto awaits_it = [&](const std::pair<JobId, Dependency>& dependent) {
        const Dependency& dependency = dependent.second;
        return dependency.condition == Condition::after_start &&
               dependency.task.value_or(key.task) == key.task;
    };
    return std::ranges::any_of(cluster.dependents(key.job, true), awaits_it) ||
           (!cluster.jobs().at(key.job).has_unstarted_tasks() &&
            std::ranges::any_of(cluster.dependents(key.job, false), awaits_it));
}

}  // namespace

// Returns false if every node is kept for attempts that wait to resume.
bool Engine::resume_attempts() {
    if (!cluster_.first_to_resume()) return true;
    if (!cluster_.prefetched().empty()) {
        recall();
        return false;
    }
    std::set<NodeId> awaited;
    for (const AttemptKey& key : std::set{cluster_.resuming()}) {
        if (!cluster_.resumes_first(key)) continue;
        const Allocation& allocation = cluster_.attempts().at(key).allocation;
        const bool is_first = std::ranges::none_of(
            allocation, [&](const Share& share) { return awaited.contains(share.node); });
        if (is_first && cluster_.pool().can_reclaim_cpus(allocation)) {
            emit_for(key, {.kind = EventKind::resumed});
            order_desired_state(key);
            continue;
        }
        for (const Share& share : allocation) awaited.insert(share.node);
        if (is_first) preempt_to_resume(key);
    }
    return awaited.size() < cluster_.pool().nodes().size();
}

// The attempts on its pinned CPUs are preempted first, and then the youngest.
void Engine::preempt_to_resume(const AttemptKey& key) {
    for (const Share& share : cluster_.attempts().at(key).allocation) {
        const Node& node = cluster_.pool().nodes().at(share.node);
        std::int64_t lacking = node.load.amounts.cpus + share.cpus - node.spec.capacity.cpus;
        std::set<std::tuple<bool, Duration, AttemptKey, std::int64_t>> preemptibles;
        for (const Occupancy& occupancy : cluster_.occupancies_on(share.node)) {
            const Attempt& attempt = cluster_.attempts().at(occupancy.key);
            if (attempt.paused ||
                !cluster_.jobs().at(occupancy.key.job).subqueue().is_preemptible())
                continue;
            if (attempt.preemption) {
                lacking -= occupancy.cpus;
                continue;
            }
            const Share& theirs = share_on(attempt.allocation, share.node);
            preemptibles.emplace(theirs.pinned.shared_with(share.pinned).empty(),
                                 cluster_.time_run(occupancy.key), occupancy.key, occupancy.cpus);
        }
        for (const auto& [apart, ran, preemptible, cpus] : preemptibles) {
            if (apart && lacking <= 0) break;
            warn({preemptible, cluster_.now().steady}, key.job);
            lacking -= cpus;
        }
    }
    preempt_warned();
}

void Engine::resume_on_idle_cpus(Planner& planner) {
    if (!cluster_.prefetched().empty() && !cluster_.resuming().empty()) {
        recall();
        return;
    }
    for (const AttemptKey& key : std::set{cluster_.resuming()}) {
        if (!planner.has_idle_room(key)) continue;
        emit_for(key, {.kind = EventKind::resumed});
        order_desired_state(key);
        planner.note(key);
    }
}

void Engine::wake_at(Duration time) {
    const Duration now = cluster_.now().steady;
    if (time > now && time < now + open_ended / 2) next_pass_ = sooner(next_pass_, {time});
}

std::optional<WallTime> Engine::next_date() const {
    std::optional<WallTime> next;
    if (cluster_.pending().busy_subqueues().empty() && cluster_.resuming().empty()) return next;
    for (const Reservation& one : cluster_.reservations())
        next = sooner(next, {one.begin > cluster_.now().wall ? one.begin : one.end});
    return next;
}

void Engine::warn(const Eviction& eviction, JobId for_job) {
    if (eviction.warn_at > cluster_.now().steady) {
        wake_at(eviction.warn_at);
        return;
    }
    const AttemptKey& key = eviction.key;
    if (cluster_.attempts().at(key).cancelling) return;
    const Job& job = cluster_.jobs().at(key.job);
    const QueueSettings& queue = job.subqueue().queue->settings;
    const Request& request = job.request_at(cluster_.position_of(key));
    const std::int64_t signal = request.warn_signal.value_or(queue.preempt_signal.value_or(0));
    const SignalReach reach = request.warn_reach;
    emit_for(key, {.kind = EventKind::preempting, .detail = fmt::format("for job {}", for_job)});
    order({.kind = Order::Kind::signal, .key = key, .signal = signal, .reach = reach});
}

void Engine::preempt_warned() {
    for (const AttemptKey& key : std::set{cluster_.warned()}) {
        const WallTime due = cluster_.attempts().at(key).preempt_at.value();
        if (due > cluster_.now().wall) {
            wake_at(cluster_.now().steady_at(due));
            continue;
        }
        recall();
        emit_for(key, {.kind = EventKind::preempted});
        order_desired_state(key);
    }
}

AttemptKey Engine::start_task(JobId id, Allocation allocation, bool prefetched) {
    const Job& job = cluster_.jobs().at(id);
    const Shape* const shape = job.queued_shape();
    const Position position = cluster_.next_task(job).value();
    const AttemptKey key{id, job.numbering().number_at(position), job.note_at(position).attempt};
    const bool leased =
        has_retries_left(key) && std::ranges::any_of(allocation, [&](const Share& share) {
            return cluster_.pool().nodes().at(share.node).spec.remote;
        });
    emit_for(key, {.kind = prefetched ? EventKind::dispatched : EventKind::started,
                   .allocation = std::move(allocation),
                   .leased = leased});
    order({.kind = prefetched ? Order::Kind::prefetch : Order::Kind::launch, .key = key});
    // If the next task has its own request, it is queued at a place that this pass may have passed.
    if (job.queued_shape() != shape && cluster_.next_task(job)) pass_again_ = true;
    if (is_awaited_start(cluster_, key)) pass_again_ = true;
    return key;
}

bool Engine::try_start(const Candidate& candidate, QueueScan& scan, Planner& planner) {
    auto allocation = planner.place_now(*candidate.shape);
    if (!allocation) return false;
    const AttemptKey key =
        start_task(candidate.shape->waiting.begin()->job, std::move(*allocation), false);
    planner.note(key);
    scan.started(key.job);
    return true;
}

// Only a candidate within `depth` can get a promise or preempt other jobs.
void Engine::defer(const Candidate& candidate, QueueScan& scan, Planner& planner,
                   bool within_depth) {
    if (!within_depth) {
        planner.skip(scan, candidate);
        return;
    }
    for (const Eviction& eviction : planner.defer(scan, candidate))
        warn(eviction, candidate.rank.job);
}

// Returns false if it stopped before the end of the scan, because nothing more could start.
bool Engine::serve(QueueScan& scan, Planner& planner, bool full) {
    std::int64_t depth = cluster_.policies().scheduler.depth;
    bool first = true;  // No earlier candidate is still waiting.
    bool resumed = false;
    std::int64_t candidates = 0;
    std::set<const Queue*> fronted;
    while (const auto candidate = scan.peek()) {
        const auto shape = candidate->shape->shared_from_this();
        if (first && has_other_prefetched(cluster_, *shape)) return false;
        if (shape->subqueue->is_preemptible() && !std::exchange(resumed, true))
            resume_on_idle_cpus(planner);
        if (full && ++candidates > cluster_.policies().scheduler.depth)
            next_full_pass_ = cluster_.now().steady + pause_after_full_pass(candidates);
        if (planner.skip_if_restricted(scan, *candidate)) continue;

        planner.begin_candidate(*candidate);
        const bool has_started = try_start(*candidate, scan, planner);
        if (!has_started) note_front(*candidate, fronted, cluster_.now().steady);
        const bool is_served = has_started || (first && prefetch(*shape, scan, planner.lenders()));
        // The start may have queued a task that this scan would miss, so that others overtake it.
        if (is_served && pass_again_) return false;
        if (is_served) continue;
        if (start_on_loan(candidate->rank.job, planner, Lenders::Tier::own)) {
            scan.started(candidate->rank.job);
            pass_again_ = true;  // Its lenders are no longer blocked.
            continue;
        }
        first = false;
        const bool more_could_start = could_start_more(cluster_, scan, planner);
        if (!more_could_start || (--depth < 0 && !full)) {
            if (more_could_start) wake_at(next_full_pass_);
            planner.leave_candidate();
            return false;
        }
        defer(*candidate, scan, planner, depth >= 0);
    }
    return true;
}

void Engine::schedule() {
    const std::size_t transitions_before = transitions_.size();
    next_pass_.reset();
    preempt_warned();
    // Until a recall is answered we cannot tell which slots are in use.
    if (cluster_.is_recalling()) return;
    // A resuming attempt may need CPUs whose holder waits for a queued job, so that job must be
    // served.
    if (!resume_attempts() && (cluster_.waits().empty() || !cluster_.prefetched().empty())) return;
    if (!cluster_.prefetched().empty() && prefetch_blocks_lending(Lenders{cluster_})) {
        recall();
        return;
    }
    const bool full = cluster_.now().steady >= next_full_pass_;
    do {
        QueueScan scan{cluster_};
        if (!start_prefetched(scan)) return;
        Planner planner{cluster_, std::exchange(promises_, {})};
        if (full) planner.make_full();
        const bool whole = serve(scan, planner, full);
        if (planner.has_hit_depth()) wake_at(next_full_pass_);
        if (whole || cluster_.prefetched().empty()) resume_on_idle_cpus(planner);
        // A loan changes which waiting attempts are blocked, so another pass must follow one.
        pass_again_ = pass_again_ || serve_borrowers(planner) || (whole && planner.has_unclaimed());
        promises_ = planner.take_promises(!whole);
    } while (std::exchange(pass_again_, false));
    preempt_warned();
    // If this pass has changed nothing, a start that is due at once waits for an attempt which is
    // past its time limit. Only that attempt's result can help, so a timer would just spin.
    const Duration due_at_once = cluster_.now().steady + 1us;
    for (const PromisedStart& promise : promises_) {
        if (promise.booking.begin > due_at_once || transitions_.size() > transitions_before)
            wake_at(promise.booking.begin);
    }
}

}  // namespace rmgr
