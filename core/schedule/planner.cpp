#include "core/schedule/planner.hpp"

#include <algorithm>
#include <tuple>

#include "core/pool/matching.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// Like `any_gpu`, this contains a space, so it cannot be the name of a counted resource.
constexpr std::string_view a_reservation = "a reservation";
// A failed search is expensive, and the next one will probably fail too.
constexpr std::int64_t most_failed_searches = 10;

bool wants(const Request& request, const std::string& extra) {
    return extra == any_gpu ? request.gpus > 0 : request.use.contains(extra);
}

// A preemptible job needs at least this much idle time, or it would be warned almost at once.
Duration shortest_useful_run(const ClusterState& cluster, const Subqueue& subqueue) {
    return 2 * notice_of(cluster, subqueue) + 1s;
}

}  // namespace

std::map<NodeId, AttemptKey> awaited_nodes(const ClusterState& cluster) {
    std::map<NodeId, AttemptKey> awaited;
    for (const AttemptKey& key : cluster.resuming()) {
        if (!cluster.resumes_first(key)) continue;
        for (const Share& share : cluster.attempts().at(key).allocation)
            awaited.emplace(share.node, key);
    }
    return awaited;
}

Planner::Planner(const ClusterState& cluster, std::vector<PromisedStart> earlier)
    : cluster_(&cluster),
      with_promises_(cluster, Timeline::View::plan),
      at_worst_(cluster, Timeline::View::worst),
      lenders_(cluster),
      awaited_(awaited_nodes(cluster)) {
    // A node that is kept for a resuming attempt is booked in full, so that promises use other
    // nodes.
    for (const auto& [node, key] : awaited_) {
        with_promises_.book(
            {.begin = cluster.now().steady,
             .end = cluster.now().steady + open_ended,
             .share = {.node = node, .cpus = cluster.pool().nodes().at(node).spec.capacity.cpus},
             .subqueue = &cluster.jobs().at(key.job).subqueue(),
             .rest = false});
    }
    std::ranges::stable_sort(earlier, {},
                             [](const PromisedStart& one) { return one.booking.begin; });
    for (PromisedStart& promise : earlier) {
        const Shape& shape = *promise.shape;
        if (promise.booking.begin < cluster.now().steady || shape.parked || shape.waiting.empty())
            continue;
        with_promises_.book(promise.booking);
        const Duration since = cluster.jobs().at(shape.waiting.begin()->job).waiting_since();
        if (cluster.now().steady - since >= cluster.policies().scheduler.pass_grace)
            earlier_overdue_ = true;
        earlier_[&shape].push_back(std::move(promise));
    }
}

CapUsage Planner::with_promised(const CapUsage& held, Duration until) const {
    CapUsage sum = held;
    const auto promised = promised_cap_usage_.find(&held);
    if (promised == promised_cap_usage_.end()) return sum;
    for (const auto& [begin, cap_usage] : promised->second) {
        if (begin < until) sum.add(cap_usage);
    }
    return sum;
}

// What is promised before `until` counts too, so that backfill cannot use up a promised job's cap.
std::optional<Cap> Planner::cap_on(const Demand& demand, Duration until) const {
    const Subqueue& subqueue = *demand.subqueue;
    return broken_cap(subqueue.queue->settings, demand.cap_usage,
                      with_promised(subqueue.queue->held, until),
                      with_promised(*subqueue.held_by_user, until));
}

std::optional<Restriction> Planner::restriction(const Demand& demand) const {
    const Subqueue& subqueue = *demand.subqueue;
    for (const auto& [wait, job] : blocked_by_) {
        const auto& [queue, extra] = wait;
        if (queue == subqueue.queue &&
            (extra.empty() || wants(demand.request, extra) || wait == wait_of(demand))) {
            return Restriction{.behind = job, .whole_subqueue = extra.empty()};
        }
    }
    const Duration occupancy =
        std::min(longest_occupancy(*cluster_, demand.request), open_ended / 2);
    const auto cap = cap_on(demand, cluster_->now().steady + occupancy);
    for (const auto& [capped, job] : held_back_) {
        const auto [cap_usage, kind] = capped;
        if ((cap_usage == &subqueue.queue->held || cap_usage == subqueue.held_by_user) &&
            (kind != CapKind::gpus || demand.cap_usage.gpus > 0)) {
            return Restriction{cap, job, kind != CapKind::gpus};
        }
    }
    return cap ? std::optional{Restriction{cap, {}, cap->kind != CapKind::gpus}} : std::nullopt;
}

std::optional<Restriction> Planner::skip_if_restricted(QueueScan& scan,
                                                       const Candidate& candidate) {
    const auto found = restriction(*candidate.shape);
    if (!found) return std::nullopt;
    const Subqueue& subqueue = *candidate.shape->subqueue;
    // Later jobs under the same cap wait too, because they could starve this one.
    if (const auto& cap = found->cap; cap && !found->behind) {
        held_back_.emplace(
            std::pair{cap->per_user ? subqueue.held_by_user : &subqueue.queue->held, cap->kind},
            candidate.rank.job);
    }
    const bool cuts = !full_ && ++skipped_[&subqueue] > cluster_->policies().scheduler.depth;
    has_hit_depth_ = has_hit_depth_ || cuts;
    if (found->whole_subqueue || cuts) {
        scan.skip_subqueue();
    } else {
        scan.skip_shape();
    }
    return found;
}

Planner::Wait Planner::wait_of(const Demand& demand) const {
    const Request& request = demand.request;
    const Queue* queue = demand.subqueue->queue;
    if (reservation_against(*cluster_, {}, demand.subqueue->owner.user,
                            cluster_->now().steady + longest_occupancy(*cluster_, request)) !=
        nullptr) {
        return {queue, std::string{a_reservation}};
    }
    if (!request.use.empty()) return {queue, request.use.begin()->first};
    return {queue, request.gpus > 0 ? std::string{any_gpu} : ""};
}

bool Planner::may_promise(const Candidate& candidate) const {
    const Subqueue& subqueue = *candidate.shape->subqueue;
    if (subqueue.is_preemptible() || failed_searches_ >= most_failed_searches) return false;
    if (own_earlier_) return true;
    const auto given = promised_.find(wait_of(*candidate.shape));
    // A user whom backfill keeps above their share would never see their wide job come first, so it
    // gets an extra promise. A job without a time limit gets none, because that would leave nodes
    // idle.
    return (given == promised_.end() || given->second < subqueue.queue->promises ||
            (cluster_->policies().fair_share.enabled && candidate.shape->request.time_limit &&
             !subqueue.is_adaptive() && !promised_subqueues_.contains(&subqueue) &&
             waited(candidate) >= cluster_->policies().scheduler.ageing)) &&
           !cap_on(*candidate.shape, Duration::max());
}

// Drops the earlier promises that yield to the candidate, or all without one. They do not yield to
// fair share, because its order keeps changing and a wide job could lose its promise again and
// again.
void Planner::drop_earlier(const Candidate* for_candidate) {
    const auto tier = [](const Shape& shape, Rank rank) {
        return std::pair{shape.subqueue->queue->settings.priority, rank.priority};
    };
    const auto yields = [&](const Shape& shape) {
        if (for_candidate == nullptr || shape.waiting.empty()) return true;
        const Policy policy = for_candidate->shape->subqueue->queue->policy;
        return policy == Policy::fcfs || policy == Policy::adaptive ||
               tier(shape, *shape.waiting.begin()) <
                   tier(*for_candidate->shape, for_candidate->rank);
    };
    std::erase_if(earlier_, [&](const auto& entry) {
        if (!yields(*entry.first)) return false;
        for (const PromisedStart& promise : entry.second) with_promises_.unbook(promise.booking);
        return true;
    });
}

std::optional<JobId> Planner::first_promised() const {
    std::optional<JobId> first;
    for (const auto& [shape, promises] : earlier_) {
        if (!shape->waiting.empty()) first = sooner(first, {shape->waiting.begin()->job});
    }
    return first_promised_ ? first_promised_ : first;
}

void Planner::begin_candidate(const Candidate& candidate) {
    own_earlier_.reset();
    if (earlier_.empty()) return;
    const auto own = earlier_.find(candidate.shape);
    if (own == earlier_.end()) {
        if (may_promise(candidate)) drop_earlier(&candidate);
        return;
    }
    own_earlier_ = std::move(own->second.front());
    with_promises_.unbook(own_earlier_->booking);
    own->second.pop_front();
    if (own->second.empty()) earlier_.erase(own);
}

void Planner::leave_candidate() {
    if (!own_earlier_) return;
    with_promises_.book(own_earlier_->booking);
    promises_.push_back(std::move(*own_earlier_));
}

void Planner::skip(QueueScan& scan, const Candidate& candidate) {
    leave_candidate();
    block_later_jobs(candidate);
    scan.skip_shape();
}

// Returns how long the task must fit around the promises, or nothing if its end is unknown.
std::optional<Duration> Planner::length_of(const Demand& demand) const {
    const Duration longest = longest_occupancy(*cluster_, demand.request);
    if (demand.subqueue->is_preemptible())
        return std::min(longest, shortest_useful_run(*cluster_, *demand.subqueue));
    if (demand.subqueue->is_adaptive() && !firm_) {
        if (const auto guess = cluster_->prediction_for(demand))
            return std::max(*guess, Duration{1});
    }
    return demand.request.time_limit ? std::optional{longest} : std::nullopt;
}

Planner::FreeNode Planner::free_part_of(NodeId id) const {
    const Node& node = cluster_->pool().nodes().at(id);
    const auto taken =
        std::ranges::count_if(node.load.gpus, [](auto& gpu) { return gpu.second.whole; });
    return {id, node.free_cpus(),
            std::max<Bytes>(node.spec.capacity.memory - node.load.amounts.memory, 0),
            taken < std::ssize(node.spec.graph->topology().gpus)};
}

// A pass may try a thousand shapes on a thousand nodes, so the first checks use this compact array.
std::vector<Planner::FreeNode>& Planner::free_nodes() {
    if (free_nodes_) return *free_nodes_;
    free_nodes_.emplace();
    for (const auto& [cpus, id] : cluster_->pool().by_free_cpus()) {
        if (cpus > 0) free_nodes_->push_back(free_part_of(id));
    }
    return *free_nodes_;
}

bool Planner::has_room() const {
    const auto& nodes = cluster_->pool().by_free_cpus();
    return !nodes.empty() && nodes.rbegin()->first > 0;
}

std::optional<Share> Planner::place_on(NodeId node, const Demand& demand,
                                       std::optional<Duration> length) {
    if (awaited_.contains(node)) return std::nullopt;
    const Request& request = demand.request;
    const Subqueue& subqueue = *demand.subqueue;
    const Duration now = cluster_->now().steady;
    const Duration longest = longest_occupancy(*cluster_, request);
    const auto is_their_time = [&](const Reservation& reservation) {
        return reservation.node == node && reservation.admits(subqueue.owner.user) &&
               reservation.begin <= cluster_->now().wall;
    };
    const bool passes =
        !length && (!is_overdue() || std::ranges::any_of(cluster_->reservations(), is_their_time));
    if (!length && !passes && overdue_nodes_.contains(node)) return std::nullopt;

    const bool reserved =
        reservation_against(*cluster_, node, subqueue.owner.user, now + longest) != nullptr;
    const bool promised = !passes && (with_promises_.has_bookings(node) || !request.use.empty());
    if (!reserved && !promised)
        return cluster_->pool().place_on(node, request, subqueue.node_filter());
    // A reservation is checked against time limits, because a prediction may be wrong.
    std::optional<Booking> booking;
    if (reserved) booking = at_worst_.fit(node, demand, now, longest);
    if (reserved && !booking) return std::nullopt;
    if (promised)
        booking =
            with_promises_.fit(node, demand, now, reserved ? longest : length.value_or(longest));
    return booking ? std::optional{std::move(booking->share)} : std::nullopt;
}

std::optional<Allocation> Planner::place_now(const Demand& demand) {
    const Request& request = demand.request;
    const Pool& pool = cluster_->pool();
    if (!free_nodes_ && promises_.empty() && earlier_.empty() && cluster_->reservations().empty() &&
        awaited_.empty()) {
        auto allocation = pool.place(request, demand.subqueue->node_filter());
        if (!allocation && has_room()) free_nodes();
        return allocation;
    }
    if (lacking_count(pool.counted(), pool.used(), request, request.node_count))
        return std::nullopt;
    const auto length = length_of(demand);
    const Bytes memory = request.memory.value_or(0);
    std::vector<FreeNode> preferred;
    if (request.prefer) {
        preferred = free_nodes();
        std::ranges::stable_sort(preferred, std::greater{}, [&](const FreeNode& free_node) {
            return pool.preference(free_node.node, request);
        });
    }
    Allocation shares;
    for (const FreeNode& free_node : request.prefer ? preferred : free_nodes()) {
        if (free_node.cpus < request.cpus || free_node.memory < memory ||
            (request.gpus > 0 && !free_node.gpus)) {
            continue;
        }
        if (auto share = place_on(free_node.node, demand, length))
            shares.push_back(std::move(*share));
        if (std::ssize(shares) == request.node_count) return in_order(std::move(shares));
    }
    return std::nullopt;
}

void Planner::note(const AttemptKey& started) {
    with_promises_.note(started);
    at_worst_.note(started);
    if (!free_nodes_) return;
    for (const Share& share : cluster_->attempts().at(started).allocation) {
        const auto free_node = std::ranges::find(*free_nodes_, share.node, &FreeNode::node);
        if (free_node != free_nodes_->end()) *free_node = free_part_of(share.node);
    }
}

Duration Planner::waited(const Candidate& candidate) const {
    return cluster_->now().steady - cluster_->jobs().at(candidate.rank.job).waiting_since();
}

// Under `fcfs` no job passes the candidate, unless it waits for something that the others do not
// need. A preemptible queue gets no promises, so it uses the same rule to prevent starvation.
void Planner::block_later_jobs(const Candidate& candidate) {
    const Subqueue& subqueue = *candidate.shape->subqueue;
    if (subqueue.queue->policy != Policy::fcfs &&
        (!subqueue.is_preemptible() ||
         waited(candidate) < cluster_->policies().scheduler.pass_grace)) {
        return;
    }
    Wait wait = wait_of(*candidate.shape);
    if (wait.second != a_reservation)
        wait.second = cluster_->pool().lacking_extra(candidate.shape->request).value_or("");
    blocked_by_.emplace(std::move(wait), candidate.rank.job);
}

std::optional<Booking> Planner::earliest(const Candidate& candidate) {
    const Shape& shape = *candidate.shape;
    const Duration length = length_of(shape).value_or(longest_occupancy(*cluster_, shape.request));
    // The previous task of this shape could not start earlier, so this one cannot either, unless it
    // has just released its earlier promise.
    const auto before = own_earlier_ ? last_start_.end() : last_start_.find(&shape);
    const Duration from = before == last_start_.end() ? cluster_->now().steady : before->second;
    auto booking = with_promises_.earliest(shape, from, length);
    if (auto on_loan = earliest_on_loan(candidate, length);
        on_loan && (!booking || on_loan->begin < booking->begin))
        return on_loan;
    if (own_earlier_ && !earlier_.empty() &&
        (!booking || booking->begin > own_earlier_->booking.begin)) {
        // The candidate has lost its promised time, and later jobs must not keep theirs at its
        // cost.
        drop_earlier();
        booking = with_promises_.earliest(shape, from, length);
    }
    return booking;
}

// The timeline assumes that every preemptible attempt is evicted. This keeps those that leave room
// for the booking, oldest first. Returns true if the task starts as soon as the others are gone.
bool Planner::choose_evictions(Booking& booking, const Demand& demand,
                               std::vector<Eviction>& evictions) {
    if (cluster_->preemptible_count() == 0) return false;
    const NodeId node = booking.share.node;
    std::vector<Preemptible> preemptibles = with_promises_.preemptibles_on(node);
    std::ranges::sort(preemptibles, {}, [&](const Preemptible& preemptible) {
        return std::tuple{-cluster_->time_run(preemptible.key), preemptible.key};
    });
    bool at_once = false;
    std::vector<const Preemptible*> staying;
    for (const Preemptible& preemptible : preemptibles) {
        if (preemptible.warned || evicted_.contains(preemptible.key)) {
            at_once = at_once || booking.begin <= preemptible.remainder.begin;
            continue;
        }
        with_promises_.book(preemptible.remainder);
        if (auto other =
                with_promises_.fit(node, demand, booking.begin, booking.end - booking.begin)) {
            booking = std::move(*other);
            staying.push_back(&preemptible);
            continue;
        }
        with_promises_.unbook(preemptible.remainder);
        const Duration warn_at =
            booking.begin - notice_of(*cluster_, *preemptible.remainder.subqueue);
        evictions.push_back({preemptible.key, warn_at});
        if (warn_at > cluster_->now().steady) continue;
        evicted_.insert(preemptible.key);
        at_once = true;
    }
    for (const Preemptible* preemptible : staying) with_promises_.unbook(preemptible->remainder);
    return at_once;
}

bool Planner::choose_evictions_on_all(Booking& booking, const Demand& demand,
                                      std::vector<Eviction>& evictions) {
    if (booking.others.empty()) return choose_evictions(booking, demand, evictions);
    bool at_once = false;
    Allocation shares;
    for (Booking& part : booking.parts()) {
        at_once = choose_evictions(part, demand, evictions) || at_once;
        shares.push_back(std::move(part.share));
    }
    booking.share = shares.front();
    booking.others.assign(shares.begin() + 1, shares.end());
    return at_once;
}

// Records how a new promise restricts the jobs that come later in the pass.
void Planner::note_promise(const Candidate& candidate, const Booking& booking) {
    const Subqueue& subqueue = *candidate.shape->subqueue;
    promised_subqueues_.insert(&subqueue);
    for (const CapUsage* held : {&subqueue.queue->held, subqueue.held_by_user}) {
        const Caps& caps = held == subqueue.held_by_user ? subqueue.queue->settings.user_caps
                                                         : subqueue.queue->settings.caps;
        if (caps.cpus || caps.gpus || caps.running)
            promised_cap_usage_[held].emplace_back(booking.begin, candidate.shape->cap_usage);
    }
    // If every aged job's promise were firm at once, a backlog would end all backfill by
    // prediction, and would then grow.
    const bool waited_too_long =
        candidate.aged && cluster_->now().steady - subqueue.queue->front_since >=
                              cluster_->policies().scheduler.ageing / 4;
    firm_ = firm_ || !subqueue.is_adaptive() || waited_too_long;
    if (!first_promised_) first_promised_ = candidate.rank.job;
    if (waited(candidate) < cluster_->policies().scheduler.pass_grace && !candidate.aged) return;
    overdue_ = true;
    // If the job lacks only a GPU, a licence or the end of a reservation, others may still use the
    // rest.
    const Request& request = candidate.shape->request;
    if (!booking.others.empty() && !cluster_->pool().lacking_extra(request)) {
        for (const Booking& part : booking.parts()) overdue_nodes_.insert(part.share.node);
    }
    if (!overdue_nodes_.contains(booking.share.node) && !cluster_->pool().lacking_extra(request) &&
        !cluster_->pool().place_on(booking.share.node, request)) {
        overdue_nodes_.insert(booking.share.node);
    }
}

std::vector<Eviction> Planner::defer(QueueScan& scan, const Candidate& candidate) {
    std::vector<Eviction> evictions;
    Shape& shape = *candidate.shape;
    auto booking = may_promise(candidate) ? earliest(candidate) : std::nullopt;
    if (!booking) {
        if (may_promise(candidate)) ++failed_searches_;
        block_later_jobs(candidate);
        scan.skip_shape();
        return evictions;
    }
    // A promise that preemption meets at once is not counted. Otherwise a queue with one promise
    // would preempt for only one task at a time.
    if (!choose_evictions_on_all(*booking, shape, evictions)) {
        ++promised_[wait_of(shape)];
        block_later_jobs(candidate);
    }
    note_promise(candidate, *booking);
    with_promises_.book(*booking);
    last_start_[&shape] = booking->begin;
    scan.planned(booking->end - booking->begin);
    promises_.push_back({shape.shared_from_this(), std::move(*booking)});
    return evictions;
}

bool Planner::could_preempt(const Demand& demand) {
    if (cluster_->preemptible_count() == 0 || demand.subqueue->is_preemptible()) return false;
    const auto booking = with_promises_.earliest(demand, cluster_->now().steady,
                                                 longest_occupancy(*cluster_, demand.request));
    return booking && std::ranges::any_of(with_promises_.preemptibles_on(booking->share.node),
                                          [&](const Preemptible& preemptible) {
                                              return booking->begin == preemptible.remainder.begin;
                                          });
}

bool Planner::has_idle_room(const AttemptKey& key) {
    const Job& job = cluster_->jobs().at(key.job);
    const Allocation& allocation = cluster_->attempts().at(key).allocation;
    if (std::ranges::any_of(allocation,
                            [&](const Share& one) { return awaited_.contains(one.node); }))
        return false;
    // A promised job may be waiting for the memory or GPUs that only the end of this attempt will
    // free.
    const bool is_awaited = std::ranges::any_of(promises_, [&](const PromisedStart& promise) {
        return promise.booking.share.node == allocation.front().node &&
               promise.booking.begin == cluster_->now().steady + open_ended;
    });
    const Duration left = longest_occupancy(*cluster_, job.request_at(cluster_->position_of(key))) -
                          cluster_->time_run(key);
    return cluster_->pool().can_reclaim_cpus(allocation) &&
           at_worst_.has_room_to_resume(key, left) &&
           (is_awaited || with_promises_.has_room_to_resume(
                              key, std::min(left, shortest_useful_run(*cluster_, job.subqueue()))));
}

std::vector<PromisedStart> Planner::take_promises(bool cut_short) {
    if (!cut_short) return std::move(promises_);
    for (auto& [shape, promises] : earlier_)
        std::ranges::move(promises, std::back_inserter(promises_));
    return std::move(promises_);
}

std::optional<Duration> promised_start(const ClusterState& cluster,
                                       std::span<const PromisedStart> promises, JobId id) {
    const Shape* shape = cluster.jobs().at(id).queued_shape();
    std::vector<Duration> starts;
    for (const PromisedStart& promise : promises) {
        if (promise.shape.get() == shape) starts.push_back(promise.booking.begin);
    }
    std::ranges::sort(starts);
    std::int64_t before = 0;
    for (auto rank = shape->waiting.begin();
         rank != shape->waiting.end() && before < std::ssize(starts); ++rank) {
        if (rank->job == id) return starts[static_cast<std::size_t>(before)];
        before += queued_tasks(cluster, *shape, *rank);
    }
    return std::nullopt;
}

}  // namespace rmgr
