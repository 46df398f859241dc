#include "core/why/explainer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "core/base/text.hpp"
#include "core/job/dependency.hpp"
#include "core/pool/obstacle.hpp"

namespace rmgr {
namespace {

constexpr std::int64_t tasks_forecast_in_a_listing = 100;
constexpr std::int64_t tasks_forecast_for_one = 2000;
constexpr std::int64_t furthest_place = 200'000;
constexpr std::size_t most_blockers = 100;

std::string behind(JobId id) {
    return fmt::format("waits behind job {}", id);
}

std::string reservation_text(const Reservation& reservation, WallTime now) {
    const std::string name = fmt::format(
        "{} {}", reservation.users.empty() ? "maintenance window" : "reservation", reservation.id);
    if (reservation.begin > now) {
        return fmt::format("waits because it might not end before {} begins in {}", name,
                           format_duration(reservation.begin - now));
    }
    return fmt::format("waits for {} to end, in {}", name, format_duration(reservation.end - now));
}

// Returns true if the share holds something that the request lacks.
bool is_in_the_way(const Share& share, const Request& request,
                   const std::optional<std::string>& extra) {
    if (extra) return extra == any_gpu ? !share.gpus.empty() : share.use.contains(*extra);
    return share.cpus > 0 || request.memory;
}

std::optional<std::string> absence_text(const ClusterState& cluster, const AttemptKey& key) {
    const Node* node = cluster.absent_node_of(key);
    if (node == nullptr || (node->online && !cluster.attempts().at(key).resuming))
        return std::nullopt;
    return fmt::format("is on {}, which {}", printable(node->spec.name),
                       printable(node->absence.value()));
}

constexpr const char* cancelling_text = "is being cancelled";
constexpr const char* resuming_text = "waits for CPUs to resume";
constexpr const char* retry_text = "waits to be retried";

}  // namespace

std::optional<WaitReason> task_wait_reason(const ClusterState& cluster, const JobRecord& task) {
    const AttemptKey key{task.id.value_or(0), task.task.value_or(0), task.attempt.value_or(0)};
    if (const auto found = cluster.attempts().find(key); found != cluster.attempts().end()) {
        if (auto text = absence_text(cluster, key)) return WaitReason{Cause::unavailable, *text};
        if (found->second.cancelling) return WaitReason{Cause::cancelling, cancelling_text};
        if (found->second.resuming) return WaitReason{Cause::resources, resuming_text};
    }
    if (task.state != JobState::pending) return std::nullopt;
    if (task.retry_at) return WaitReason{Cause::retry, retry_text};
    for (const Dependency& dependency : cluster.jobs().at(key.job).rules().dependencies) {
        const Dependency own{Condition::after, dependency.job, key.task};
        if (dependency.condition == Condition::after_each && cluster.waits_for(own))
            return WaitReason{Cause::dependency, "waits for " + parent_name(own)};
    }
    return std::nullopt;
}

std::optional<Explainer::Finding> Explainer::why_not_queued(JobId id, const Job& job) const {
    for (const AttemptKey& key : cluster_->attempts_of(id)) {
        const Attempt& attempt = cluster_->attempts().at(key);
        if (auto text = absence_text(*cluster_, key)) {
            if (job.tasks.pending.empty()) return Finding{Cause::unavailable, std::move(*text)};
            continue;
        }
        if (attempt.cancelling && job.tasks.pending.empty())
            return Finding{Cause::cancelling, cancelling_text};
        if (attempt.preemption) return Finding{Cause::preemption, "is being preempted"};
        if (attempt.resuming && job.subqueue().is_preemptible())
            return Finding{Cause::preemption, "waits for idle CPUs to resume"};
        if (attempt.resuming) return Finding{Cause::resources, resuming_text};
    }
    if (job.tasks.pending.empty()) {
        if (job.tasks.counts.pending == 0) return std::nullopt;
        return Finding{Cause::starting, "is about to start"};
    }
    if (cluster_->next_task(job)) return std::nullopt;
    const Rules& rules = job.rules();
    if (!job.has_begun())
        return Finding{Cause::begin,
                       "begins in " + format_duration(*rules.begin - cluster_->now().wall)};
    if (rules.max_running && job.tasks.counts.running >= *rules.max_running) {
        return Finding{Cause::max_running, fmt::format("runs at most {} at a time",
                                                       counted(*rules.max_running, "task"))};
    }
    for (const Dependency& dependency : rules.dependencies) {
        if (cluster_->waits_for(dependency))
            return Finding{Cause::dependency, "waits for " + parent_name(dependency)};
    }
    return job.backing_off().empty() ? Finding{Cause::paused, "waits for its paused tasks"}
                                     : Finding{Cause::retry, retry_text};
}

Explainer::Finding Explainer::parked(const Shape& shape) const {
    const Pool& pool = cluster_->pool();
    const std::string& queue = shape.subqueue->owner.queue;
    const NodeFilter nodes = shape.subqueue->node_filter();
    if (const auto obstacle = never_fits(pool, shape.request))
        return {Cause::never_fits, obstacle->problem};
    if (const auto cap = broken_cap(shape.subqueue->queue->settings, shape.cap_usage, {}, {}))
        return {Cause::cap, "needs more than " + cap_text(*cap, queue), {}, cap};
    if (!pool.place_when_idle(shape.request, false, {nodes.nodes}))
        return {Cause::never_fits, fmt::format("fits on no node of queue {}", printable(queue))};
    if (!pool.place_when_idle(shape.request, false, nodes))
        return {Cause::never_fits, "no machine that is large enough accepts this job"};
    if (auto text = absence_in_the_way(pool, shape.request, nodes))
        return {Cause::unavailable, std::move(*text)};
    return {Cause::drained, drain_in_the_way(pool, shape.request, nodes)};
}

Explainer::Finding Explainer::classify(const Shape& shape,
                                       const std::optional<Restriction>& restriction,
                                       Planner& planner) const {
    const Subqueue& subqueue = *shape.subqueue;
    const Pool& pool = cluster_->pool();
    if (restriction && restriction->cap)
        return {
            Cause::cap,
            "waits because it would exceed " + cap_text(*restriction->cap, subqueue.owner.queue),
            {},
            restriction->cap};
    if (restriction)
        return {Cause::order, behind(restriction->behind.value()), restriction->behind};
    const NodeFilter nodes = subqueue.node_filter();
    const Duration now = cluster_->now().steady;
    const Duration length = longest_occupancy(*cluster_, shape.request);
    if (reservation_against(*cluster_, {}, subqueue.owner.user, now + length) != nullptr) {
        const auto booking =
            Timeline{*cluster_, Timeline::View::worst}.earliest(shape, now, length);
        for (const Reservation& reservation : cluster_->reservations()) {
            if (booking && booking->begin == cluster_->now().steady_at(reservation.end))
                return {Cause::reservation, reservation_text(reservation, cluster_->now().wall)};
        }
    }
    if (!cluster_->warned().empty() && planner.could_preempt(shape))
        return {Cause::preemption, "waits while preemptible jobs are stopped for it"};
    if (!pool.place(shape.request, nodes))
        return {Cause::resources, shortage(pool, shape.request, nodes)};
    if (planner.place_now(shape)) return {Cause::starting, "is about to start"};
    if (const auto first = planner.first_promised()) {
        const bool too_late = !shape.request.time_limit && planner.is_overdue();
        return {Cause::order,
                behind(*first) +
                    (too_late
                         ? ", which has waited so long that only jobs with a time limit may pass it"
                         : ""),
                first};
    }
    if (const Reservation* reservation =
            reservation_against(*cluster_, {}, subqueue.owner.user, now + length))
        return {Cause::reservation, reservation_text(*reservation, cluster_->now().wall)};
    return {Cause::order, "waits for jobs that are ahead of it in the queue"};
}

void Explainer::dry_run() {
    findings_.emplace();
    QueueScan scan{*cluster_};
    Planner& planner = planner_.emplace(*cluster_, engine_->promises());
    for (auto depth = cluster_->policies().scheduler.depth; depth > 0;) {
        const auto candidate = scan.peek();
        if (!candidate) break;
        const Shape& shape = *candidate->shape;
        const auto restriction = planner.skip_if_restricted(scan, *candidate);
        if (!restriction) planner.begin_candidate(*candidate);
        if (!findings_->contains(&shape))
            findings_->emplace(&shape, classify(shape, restriction, planner));
        if (restriction) continue;
        planner.defer(scan, *candidate);
        --depth;
    }
    promises_ = Planner{planner}.take_promises(false);
}

std::optional<Explainer::Finding> Explainer::find(JobId id, const Job& job) {
    if (auto finding = why_not_queued(id, job); finding || job.tasks.pending.empty())
        return finding;
    const Shape& shape = *job.queued_shape();
    if (!findings_) dry_run();
    if (shape.parked) {
        const auto known = findings_->find(&shape);
        return (known != findings_->end() ? known : findings_->emplace(&shape, parked(shape)).first)
            ->second;
    }
    const auto awaited = awaited_nodes(*cluster_);
    for (const auto& [node, key] : awaited) {
        if (awaited.size() == cluster_->pool().nodes().size() ||
            cluster_->pool().place_on(node, shape.request, shape.subqueue->node_filter()))
            return Finding{Cause::order, fmt::format("waits for job {} to resume", key.job),
                           key.job};
    }
    auto own = findings_->find(&shape);
    // No promises are made beyond `depth`, so the jobs in between cannot affect this one.
    if (Planner& planner = planner_.value(); own == findings_->end())
        own =
            findings_->emplace(&shape, classify(shape, planner.restriction(shape), planner)).first;
    const JobId head = shape.waiting.begin()->job;
    const Cause cause = own->second.cause;
    if (head == id || (cause != Cause::resources && cause != Cause::starting)) return own->second;
    return Finding{Cause::order, behind(head), head};
}

// Plans each task in queue order, for as long as it is predicted to run.
void Explainer::forecast(std::int64_t tasks, std::optional<JobId> until) {
    forecasts_.emplace();
    QueueScan scan{*cluster_};
    Timeline timeline{*cluster_, Timeline::View::forecast};
    const Lenders lenders{*cluster_};
    const Duration now = cluster_->now().steady;
    // Within a shape, and within a queue under `fcfs`, starts keep their order.
    std::unordered_map<const void*, Duration> last_start;
    while (const auto candidate = scan.peek()) {
        const JobId id = candidate->rank.job;
        const Subqueue& subqueue = *candidate->shape->subqueue;
        const auto [entry, fresh] = forecasts_->try_emplace(id, std::ssize(*forecasts_) + 1);
        // The timeline ignores loans, so it would make a borrower wait for the end of its lender.
        if (lenders.is_awaited(id)) {
            if (id == until) return;
            scan.skip_job();
            continue;
        }
        if (tasks-- <= 0 || subqueue.is_preemptible()) {
            if (!until || id == until || entry->second.place == furthest_place) return;
            scan.skip_job();
            continue;
        }
        const Demand demand{candidate->shape->subqueue, candidate->shape->request,
                            cluster_->jobs().at(id).similarity()};
        const Duration length = std::max(
            cluster_->prediction_for(demand).value_or(longest_occupancy(*cluster_, demand.request)),
            Duration{1});
        const bool in_order = subqueue.queue->policy == Policy::fcfs;
        Duration& from =
            last_start
                .try_emplace(in_order ? static_cast<const void*>(subqueue.queue) : candidate->shape,
                             now)
                .first->second;
        // The scheduler leaves room for a job's whole limit, unless its policy trusts predictions.
        auto booking = timeline.earliest(
            demand, from,
            subqueue.is_adaptive() ? length : longest_occupancy(*cluster_, demand.request));
        if (booking) {
            booking->end = booking->begin + length;
            timeline.book(*booking);
            from = booking->begin;
            if (fresh && from < now + open_ended / 2) entry->second.start = from;
        }
        if (id == until) return;
        booking ? scan.planned(length) : scan.skip_job();
    }
}

std::optional<WaitReason> Explainer::brief(JobId id) {
    const Job* job = cluster_->find(id);
    auto finding = job != nullptr ? find(id, *job) : std::nullopt;
    if (!finding) return std::nullopt;
    WaitReason reason{finding->cause, std::move(finding->text)};
    if (cluster_->first_to_resume() ||
        (reason.cause != Cause::order && reason.cause != Cause::resources))
        return reason;
    if (!forecasts_) forecast(tasks_forecast_in_a_listing, {});
    const auto known = forecasts_->find(id);
    const Duration wait = known != forecasts_->end() && known->second.start
                              ? *known->second.start - cluster_->now().steady
                              : Duration{};
    if (wait >= std::chrono::seconds{1})
        reason.text +=
            "; starts in about " + format_duration(std::chrono::round<std::chrono::seconds>(wait));
    return reason;
}

std::vector<std::pair<NodeId, const Occupancy*>> Explainer::occupancies_in_the_way(
    const Shape& shape, const Finding& finding) const {
    const Pool& pool = cluster_->pool();
    const auto& cap = finding.cap;
    const bool lacks_room = (finding.cause == Cause::resources || finding.cause == Cause::order ||
                             finding.cause == Cause::preemption) &&
                            !shape.waiting.empty() && !pool.place(shape.request);
    const auto extra = cap && cap->kind == CapKind::gpus ? std::optional{std::string{any_gpu}}
                                                         : pool.lacking_extra(shape.request);
    const auto under_cap = [&](const Subqueue& subqueue) {
        return cap->per_user ? subqueue.held_by_user == shape.subqueue->held_by_user
                             : subqueue.queue == shape.subqueue->queue;
    };
    std::vector<std::pair<NodeId, const Occupancy*>> found;
    for (const auto& [id, node] : pool.nodes()) {
        if (!cap &&
            (!lacks_room || !pool.may_use(node, shape.request, shape.subqueue->node_filter())))
            continue;
        for (const Occupancy& occupancy : cluster_->occupancies_on(id)) {
            const Attempt& attempt = cluster_->attempts().at(occupancy.key);
            Share share = share_on(attempt.allocation, id);
            if (attempt.paused && !cap) share.cpus = 0;
            if ((!cap || under_cap(cluster_->jobs().at(occupancy.key.job).subqueue())) &&
                is_in_the_way(share, shape.request, extra))
                found.emplace_back(id, &occupancy);
        }
    }
    return found;
}

std::vector<Blocker> Explainer::blockers_of(const Job& job, const Finding& finding) const {
    std::map<JobId, Blocker> found;
    const auto add = [&](JobId id) -> Blocker& {
        const Job& other = cluster_->jobs().at(id);
        return found.try_emplace(id, id, other.tasks.counts.state(), other.subqueue().owner.user)
            .first->second;
    };
    for (const Dependency& dependency : job.rules().dependencies) {
        if (cluster_->waits_for(dependency)) add(dependency.job);
    }
    if (finding.behind) add(*finding.behind);

    std::set<std::tuple<JobId, NodeId, std::string_view>> cards;
    for (const auto& [node, occupancy] : occupancies_in_the_way(*job.queued_shape(), finding)) {
        if (found.size() >= most_blockers) break;
        const Attempt& attempt = cluster_->attempts().at(occupancy->key);
        Blocker& blocker = add(occupancy->key.job);
        blocker.cpus += attempt.paused && !finding.cap ? 0 : occupancy->cpus;
        blocker.memory += occupancy->memory;
        // Tasks may share a card, but a cap counts the card for each of them.
        for (const std::string& card : share_on(attempt.allocation, node).gpus)
            blocker.gpus += cards.emplace(blocker.job, node, card).second || finding.cap ? 1 : 0;
        const bool ends =
            !attempt.paused && occupancy->end < cluster_->now().steady + longest_duration;
        blocker.ends_by =
            ends ? std::optional{cluster_->now().wall_at(occupancy->end)} : std::nullopt;
        blocker.preemptible = cluster_->jobs().at(occupancy->key.job).subqueue().is_preemptible();
    }
    std::vector<Blocker> blockers;
    blockers.reserve(found.size());
    for (auto& [id, blocker] : found) blockers.push_back(std::move(blocker));
    return blockers;
}

Explanation Explainer::explain(JobId id) {
    const Job& job = cluster_->jobs().at(id);
    const Now now = cluster_->now();
    Explanation answer{id, job.tasks.counts.state()};
    auto finding = find(id, job);
    if (!finding && job.tasks.counts.paused > 0) finding = {Cause::paused, "is paused"};
    if (!finding && job.tasks.counts.held > 0)
        finding = {Cause::held, answer.state == JobState::held ? "is held" : "has held tasks"};
    if (!finding) return answer;

    answer.cause = finding->cause;
    answer.detail = finding->text;
    answer.blockers = blockers_of(job, *finding);
    answer.remedies = remedies_for(id, *finding);
    for (const auto& [node_id, node] : cluster_->pool().nodes()) {
        const Shape& shape = *job.queued_shape();
        const bool worth_saying =
            cluster_->pool().nodes().size() > 1 || shape.request.require || shape.request.site;
        if (!worth_saying || job.tasks.pending.empty()) break;
        if (auto reason =
                rules_out(cluster_->pool(), node, shape.request, shape.subqueue->node_filter()))
            answer.ruled_out.push_back({node.spec.name, std::move(*reason)});
    }
    const bool depends = std::ranges::any_of(
        job.rules().dependencies, [&](const Dependency& one) { return cluster_->waits_for(one); });
    if (finding->cause == Cause::begin && !depends) answer.estimated_start = job.rules().begin;
    if (finding->cause == Cause::retry)
        answer.estimated_start = job.note_at(job.backing_off().front()).due;
    if (!cluster_->next_task(job) || job.is_parked() || cluster_->first_to_resume()) return answer;

    forecast(tasks_forecast_for_one, id);
    if (const auto own = forecasts_->find(id); own != forecasts_->end()) {
        answer.place = own->second.place;
        // If the forecast starts the job now but the scheduler does not, the forecast has missed a
        // rule, so its estimate is not shown.
        if (own->second.start && !finding->cap &&
            (own->second.start > now.steady || finding->cause == Cause::starting))
            answer.estimated_start = now.wall_at(*own->second.start);
    }
    forecasts_.reset();
    if (!findings_) dry_run();
    const auto promised = promised_start(*cluster_, promises_, id);
    if (promised && *promised < now.steady + open_ended / 2 && !job.subqueue().is_adaptive())
        answer.promised_start = now.wall_at(*promised);
    if (answer.estimated_start)
        answer.estimated_start = sooner(answer.estimated_start, answer.promised_start);
    return answer;
}

}  // namespace rmgr
