#include "core/schedule/planner.hpp"

#include <algorithm>
#include <tuple>

#include "core/pool/matching.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// Like `any_gpu`, it cannot be the name of a counted resource.
constexpr std::string_view a_reservation = "a reservation";
// A search that finds no time at all has looked at everything, and the next will likely too.
constexpr std::int64_t most_failed_searches = 10;

bool wants(const Request& request, const std::string& extra) {
    return extra == any_gpu ? request.gpus > 0 : request.use.contains(extra);
}

// Idle time shorter than this is not worth being warned out of.
Duration worthwhile_stay(const Ledger& ledger, const Lane& lane) {
    return 2 * notice_of(ledger, lane) + 1s;
}

}  // namespace

bool goes_before_the_line(const Ledger& ledger, const AttemptKey& key) {
    return !ledger.jobs().at(key.job).lane().is_preemptible() &&
           ledger.absent_node_of(key) == nullptr;
}

std::map<NodeId, AttemptKey> awaited_nodes(const Ledger& ledger) {
    std::map<NodeId, AttemptKey> awaited;
    for (const AttemptKey& key : ledger.resuming()) {
        if (!goes_before_the_line(ledger, key)) continue;
        for (const Share& share : ledger.attempts().at(key).allocation)
            awaited.emplace(share.node, key);
    }
    return awaited;
}

Planner::Planner(const Ledger& ledger, std::vector<Promise> earlier)
    : ledger_(&ledger),
      with_promises_(ledger, Timeline::View::plan),
      at_worst_(ledger, Timeline::View::worst),
      lenders_(ledger),
      awaited_(awaited_nodes(ledger)) {
    // So that promises are made for other nodes.
    for (const auto& [node, key] : awaited_) {
        with_promises_.book(
            {.begin = ledger.now().steady,
             .end = ledger.now().steady + open_ended,
             .share = {.node = node, .cpus = ledger.pool().nodes().at(node).spec.capacity.cpus},
             .lane = &ledger.jobs().at(key.job).lane(),
             .rest = false});
    }
    std::ranges::stable_sort(earlier, {}, [](const Promise& one) { return one.booking.begin; });
    for (Promise& promise : earlier) {
        const Shape& shape = *promise.shape;
        if (promise.booking.begin < ledger.now().steady || shape.parked || shape.waiting.empty())
            continue;
        with_promises_.book(promise.booking);
        const Duration since = ledger.jobs().at(shape.waiting.begin()->job).waiting_since();
        if (ledger.now().steady - since >= ledger.policies().scheduler.pass_grace)
            earlier_overdue_ = true;
        earlier_[&shape].push_back(std::move(promise));
    }
}

Holding Planner::with_promised(const Holding& held, Duration until) const {
    Holding sum = held;
    const auto promised = promised_holdings_.find(&held);
    if (promised == promised_holdings_.end()) return sum;
    for (const auto& [begin, holding] : promised->second) {
        if (begin < until) sum.add(holding);
    }
    return sum;
}

// What is promised before `until` counts too, so that backfill cannot use up a promised job's cap.
std::optional<Cap> Planner::cap_on(const Demand& demand, Duration until) const {
    const Lane& lane = *demand.lane;
    return broken_cap(lane.queue->settings, demand.holding, with_promised(lane.queue->held, until),
                      with_promised(*lane.held_by_user, until));
}

std::optional<Bar> Planner::bar(const Demand& demand) const {
    const Lane& lane = *demand.lane;
    for (const auto& [wait, job] : closed_) {
        const auto& [queue, extra] = wait;
        if (queue == lane.queue &&
            (extra.empty() || wants(demand.request, extra) || wait == wait_of(demand))) {
            return Bar{.behind = job, .whole_lane = extra.empty()};
        }
    }
    const Duration stay = std::min(longest_stay(*ledger_, demand.request), open_ended / 2);
    const auto cap = cap_on(demand, ledger_->now().steady + stay);
    for (const auto& [capped, job] : held_back_) {
        const auto [holding, kind] = capped;
        if ((holding == &lane.queue->held || holding == lane.held_by_user) &&
            (kind != CapKind::gpus || demand.holding.gpus > 0)) {
            return Bar{cap, job, kind != CapKind::gpus};
        }
    }
    return cap ? std::optional{Bar{cap, {}, cap->kind != CapKind::gpus}} : std::nullopt;
}

std::optional<Bar> Planner::pass_over(Walk& walk, const Turn& turn) {
    const auto found = bar(*turn.shape);
    if (!found) return std::nullopt;
    const Lane& lane = *turn.shape->lane;
    // Those that come later under the same cap wait too, or they could starve it.
    if (const auto& cap = found->cap; cap && !found->behind) {
        held_back_.emplace(
            std::pair{cap->per_user ? lane.held_by_user : &lane.queue->held, cap->kind},
            turn.rank.job);
    }
    const bool cuts = !full_ && ++passed_over_[&lane] > ledger_->policies().scheduler.depth;
    has_cut_a_lane_ = has_cut_a_lane_ || cuts;
    if (found->whole_lane || cuts) {
        walk.skip_lane();
    } else {
        walk.skip_shape();
    }
    return found;
}

Planner::Wait Planner::wait_of(const Demand& demand) const {
    const Request& request = demand.request;
    const Queue* queue = demand.lane->queue;
    if (reservation_against(*ledger_, {}, demand.lane->owner.user,
                            ledger_->now().steady + longest_stay(*ledger_, request)) != nullptr) {
        return {queue, std::string{a_reservation}};
    }
    if (!request.use.empty()) return {queue, request.use.begin()->first};
    return {queue, request.gpus > 0 ? std::string{any_gpu} : ""};
}

bool Planner::may_promise(const Turn& turn) const {
    const Lane& lane = *turn.shape->lane;
    if (lane.is_preemptible() || failed_searches_ >= most_failed_searches) return false;
    if (own_earlier_) return true;
    const auto given = promised_.find(wait_of(*turn.shape));
    // One who stays above their share through backfill would never have their wide job come first.
    // Such promises to jobs with no limit would rest on made-up ends, and leave nodes idle.
    return (given == promised_.end() || given->second < lane.queue->promises ||
            (ledger_->policies().fair_share.enabled && turn.shape->request.time_limit &&
             !lane.is_adaptive() && !promised_lanes_.contains(&lane) &&
             waited(turn) >= ledger_->policies().scheduler.ageing)) &&
           !cap_on(*turn.shape, Duration::max());
}

// All of them, or those that yield to this turn. If they yielded to fair share too, whose order
// keeps changing, a wide job could lose its promise again and again.
void Planner::drop_earlier(const Turn* for_turn) {
    const auto tier = [](const Shape& shape, Rank rank) {
        return std::pair{shape.lane->queue->settings.priority, rank.priority};
    };
    const auto yields = [&](const Shape& shape) {
        if (for_turn == nullptr || shape.waiting.empty()) return true;
        const Policy policy = for_turn->shape->lane->queue->policy;
        return policy == Policy::fcfs || policy == Policy::adaptive ||
               tier(shape, *shape.waiting.begin()) < tier(*for_turn->shape, for_turn->rank);
    };
    std::erase_if(earlier_, [&](const auto& entry) {
        if (!yields(*entry.first)) return false;
        for (const Promise& promise : entry.second) with_promises_.unbook(promise.booking);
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

void Planner::begin_turn(const Turn& turn) {
    own_earlier_.reset();
    if (earlier_.empty()) return;
    const auto own = earlier_.find(turn.shape);
    if (own == earlier_.end()) {
        if (may_promise(turn)) drop_earlier(&turn);
        return;
    }
    own_earlier_ = std::move(own->second.front());
    with_promises_.unbook(own_earlier_->booking);
    own->second.pop_front();
    if (own->second.empty()) earlier_.erase(own);
}

void Planner::leave_turn() {
    if (!own_earlier_) return;
    with_promises_.book(own_earlier_->booking);
    promises_.push_back(std::move(*own_earlier_));
}

void Planner::skip(Walk& walk, const Turn& turn) {
    leave_turn();
    close_behind(turn);
    walk.skip_shape();
}

// For how long it must fit around the promises. Not set if nobody can tell when it ends.
std::optional<Duration> Planner::length_of(const Demand& demand) const {
    const Duration longest = longest_stay(*ledger_, demand.request);
    if (demand.lane->is_preemptible())
        return std::min(longest, worthwhile_stay(*ledger_, *demand.lane));
    if (demand.lane->is_adaptive() && !firm_) {
        if (const auto guess = ledger_->prediction_for(demand))
            return std::max(*guess, Duration{1});
    }
    return demand.request.time_limit ? std::optional{longest} : std::nullopt;
}

Planner::Opening Planner::opening_of(NodeId id) const {
    const Node& node = ledger_->pool().nodes().at(id);
    const auto taken =
        std::ranges::count_if(node.load.gpus, [](auto& gpu) { return gpu.second.whole; });
    return {id, node.free_cpus(),
            std::max<Bytes>(node.spec.capacity.memory - node.load.amounts.memory, 0),
            taken < std::ssize(node.spec.graph->topology().gpus)};
}

// A pass may try a thousand shapes on a thousand nodes, so what rules most out lies side by side.
std::vector<Planner::Opening>& Planner::openings() {
    if (openings_) return *openings_;
    openings_.emplace();
    for (const auto& [cpus, id] : ledger_->pool().by_free_cpus()) {
        if (cpus > 0) openings_->push_back(opening_of(id));
    }
    return *openings_;
}

bool Planner::has_room() const {
    const auto& nodes = ledger_->pool().by_free_cpus();
    return !nodes.empty() && nodes.rbegin()->first > 0;
}

std::optional<Share> Planner::place_on(NodeId node, const Demand& demand,
                                       std::optional<Duration> length) {
    if (awaited_.contains(node)) return std::nullopt;
    const Request& request = demand.request;
    const Lane& lane = *demand.lane;
    const Duration now = ledger_->now().steady;
    const Duration longest = longest_stay(*ledger_, request);
    const auto is_their_time = [&](const Reservation& reservation) {
        return reservation.node == node && reservation.admits(lane.owner.user) &&
               reservation.begin <= ledger_->now().wall;
    };
    const bool passes =
        !length && (!is_overdue() || std::ranges::any_of(ledger_->reservations(), is_their_time));
    if (!length && !passes && overdue_nodes_.contains(node)) return std::nullopt;

    const bool reserved =
        reservation_against(*ledger_, node, lane.owner.user, now + longest) != nullptr;
    const bool promised = !passes && (with_promises_.has_bookings(node) || !request.use.empty());
    if (!reserved && !promised) return ledger_->pool().place_on(node, request, lane.among());
    // No prediction may put a reservation at risk.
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
    const Pool& pool = ledger_->pool();
    if (!openings_ && promises_.empty() && earlier_.empty() && ledger_->reservations().empty() &&
        awaited_.empty()) {
        auto allocation = pool.place(request, demand.lane->among());
        if (!allocation && has_room()) openings();
        return allocation;
    }
    if (lacking_count(pool.counted(), pool.used(), request, request.node_count))
        return std::nullopt;
    const auto length = length_of(demand);
    const Bytes memory = request.memory.value_or(0);
    std::vector<Opening> preferred;
    if (request.prefer) {
        preferred = openings();
        std::ranges::stable_sort(preferred, std::greater{}, [&](const Opening& opening) {
            return pool.preference(opening.node, request);
        });
    }
    Allocation shares;
    for (const Opening& opening : request.prefer ? preferred : openings()) {
        if (opening.cpus < request.cpus || opening.memory < memory ||
            (request.gpus > 0 && !opening.gpus)) {
            continue;
        }
        if (auto share = place_on(opening.node, demand, length))
            shares.push_back(std::move(*share));
        if (std::ssize(shares) == request.node_count) return in_order(std::move(shares));
    }
    return std::nullopt;
}

void Planner::note(const AttemptKey& started) {
    with_promises_.note(started);
    at_worst_.note(started);
    if (!openings_) return;
    for (const Share& share : ledger_->attempts().at(started).allocation) {
        const auto opening = std::ranges::find(*openings_, share.node, &Opening::node);
        if (opening != openings_->end()) *opening = opening_of(share.node);
    }
}

Duration Planner::waited(const Turn& turn) const {
    return ledger_->now().steady - ledger_->jobs().at(turn.rank.job).waiting_since();
}

// Under `fcfs` nothing passes it, unless it waits for something that the others do not want. A
// preemptible queue, which is promised nothing, keeps its jobs from starving in the same way.
void Planner::close_behind(const Turn& turn) {
    const Lane& lane = *turn.shape->lane;
    if (lane.queue->policy != Policy::fcfs &&
        (!lane.is_preemptible() || waited(turn) < ledger_->policies().scheduler.pass_grace)) {
        return;
    }
    Wait wait = wait_of(*turn.shape);
    if (wait.second != a_reservation)
        wait.second = ledger_->pool().lacking_extra(turn.shape->request).value_or("");
    closed_.emplace(std::move(wait), turn.rank.job);
}

std::optional<Booking> Planner::earliest(const Turn& turn) {
    const Shape& shape = *turn.shape;
    const Duration length = length_of(shape).value_or(longest_stay(*ledger_, shape.request));
    // What did not suit the task before it cannot suit this one, unless it has just freed a slot.
    const auto before = own_earlier_ ? last_start_.end() : last_start_.find(&shape);
    const Duration from = before == last_start_.end() ? ledger_->now().steady : before->second;
    auto booking = with_promises_.earliest(shape, from, length);
    if (auto on_loan = earliest_on_loan(turn, length);
        on_loan && (!booking || on_loan->begin < booking->begin))
        return on_loan;
    if (own_earlier_ && !earlier_.empty() &&
        (!booking || booking->begin > own_earlier_->booking.begin)) {
        // Its old slot is gone, and those that come after it must not keep theirs at its cost.
        drop_earlier();
        booking = with_promises_.earliest(shape, from, length);
    }
    return booking;
}

// The timeline has every tenant gone in time. Those that leave the booking room may stay, the
// oldest first. True if it starts as soon as the others have made way.
bool Planner::make_way(Booking& booking, const Demand& demand, std::vector<Eviction>& evictions) {
    if (ledger_->preemptible_count() == 0) return false;
    const NodeId node = booking.share.node;
    std::vector<Tenant> tenants = with_promises_.tenants_on(node);
    std::ranges::sort(tenants, {}, [&](const Tenant& tenant) {
        return std::tuple{-ledger_->time_run(tenant.key), tenant.key};
    });
    bool at_once = false;
    std::vector<const Tenant*> staying;
    for (const Tenant& tenant : tenants) {
        if (tenant.warned || evicted_.contains(tenant.key)) {
            at_once = at_once || booking.begin <= tenant.overstay.begin;
            continue;
        }
        with_promises_.book(tenant.overstay);
        if (auto other =
                with_promises_.fit(node, demand, booking.begin, booking.end - booking.begin)) {
            booking = std::move(*other);
            staying.push_back(&tenant);
            continue;
        }
        with_promises_.unbook(tenant.overstay);
        const Duration warn_at = booking.begin - notice_of(*ledger_, *tenant.overstay.lane);
        evictions.push_back({tenant.key, warn_at});
        if (warn_at > ledger_->now().steady) continue;
        evicted_.insert(tenant.key);
        at_once = true;
    }
    for (const Tenant* tenant : staying) with_promises_.unbook(tenant->overstay);
    return at_once;
}

bool Planner::make_way_on_each(Booking& booking, const Demand& demand,
                               std::vector<Eviction>& evictions) {
    if (booking.others.empty()) return make_way(booking, demand, evictions);
    bool at_once = false;
    Allocation shares;
    for (Booking& part : booking.parts()) {
        at_once = make_way(part, demand, evictions) || at_once;
        shares.push_back(std::move(part.share));
    }
    booking.share = shares.front();
    booking.others.assign(shares.begin() + 1, shares.end());
    return at_once;
}

// What a promise means for those who would pass it.
void Planner::weigh(const Turn& turn, const Booking& booking) {
    const Lane& lane = *turn.shape->lane;
    promised_lanes_.insert(&lane);
    for (const Holding* held : {&lane.queue->held, lane.held_by_user}) {
        const Caps& caps =
            held == lane.held_by_user ? lane.queue->settings.user_caps : lane.queue->settings.caps;
        if (caps.cpus || caps.gpus || caps.running)
            promised_holdings_[held].emplace_back(booking.begin, turn.shape->holding);
    }
    // Were every aged job firm at once, a backlog would end all backfill by prediction, and grow.
    const bool out_of_patience = turn.aged && ledger_->now().steady - lane.queue->front_since >=
                                                  ledger_->policies().scheduler.ageing / 4;
    firm_ = firm_ || !lane.is_adaptive() || out_of_patience;
    if (!first_promised_) first_promised_ = turn.rank.job;
    if (waited(turn) < ledger_->policies().scheduler.pass_grace && !turn.aged) return;
    overdue_ = true;
    // If it lacks only a card, a licence or a date, what it does not need stays open to all.
    const Request& request = turn.shape->request;
    if (!booking.others.empty() && !ledger_->pool().lacking_extra(request)) {
        for (const Booking& part : booking.parts()) overdue_nodes_.insert(part.share.node);
    }
    if (!overdue_nodes_.contains(booking.share.node) && !ledger_->pool().lacking_extra(request) &&
        !ledger_->pool().place_on(booking.share.node, request)) {
        overdue_nodes_.insert(booking.share.node);
    }
}

std::vector<Eviction> Planner::defer(Walk& walk, const Turn& turn) {
    std::vector<Eviction> evictions;
    Shape& shape = *turn.shape;
    auto booking = may_promise(turn) ? earliest(turn) : std::nullopt;
    if (!booking) {
        if (may_promise(turn)) ++failed_searches_;
        close_behind(turn);
        walk.skip_shape();
        return evictions;
    }
    // Else a queue with one promise to give would preempt for one task at a time.
    if (!make_way_on_each(*booking, shape, evictions)) {
        ++promised_[wait_of(shape)];
        close_behind(turn);
    }
    weigh(turn, *booking);
    with_promises_.book(*booking);
    last_start_[&shape] = booking->begin;
    walk.planned(booking->end - booking->begin);
    promises_.push_back({shape.shared_from_this(), std::move(*booking)});
    return evictions;
}

bool Planner::could_preempt(const Demand& demand) {
    if (ledger_->preemptible_count() == 0 || demand.lane->is_preemptible()) return false;
    const auto booking = with_promises_.earliest(demand, ledger_->now().steady,
                                                 longest_stay(*ledger_, demand.request));
    return booking && std::ranges::any_of(with_promises_.tenants_on(booking->share.node),
                                          [&](const Tenant& tenant) {
                                              return booking->begin == tenant.overstay.begin;
                                          });
}

bool Planner::has_idle_room(const AttemptKey& key) {
    const Job& job = ledger_->jobs().at(key.job);
    const Allocation& allocation = ledger_->attempts().at(key).allocation;
    if (std::ranges::any_of(allocation,
                            [&](const Share& one) { return awaited_.contains(one.node); }))
        return false;
    // A promised job may be waiting for the memory or the cards that only its end will free.
    const bool is_awaited = std::ranges::any_of(promises_, [&](const Promise& promise) {
        return promise.booking.share.node == allocation.front().node &&
               promise.booking.begin == ledger_->now().steady + open_ended;
    });
    const Duration left =
        longest_stay(*ledger_, job.request_at(ledger_->position_of(key))) - ledger_->time_run(key);
    return ledger_->pool().can_reclaim_cpus(allocation) &&
           at_worst_.has_room_to_resume(key, left) &&
           (is_awaited || with_promises_.has_room_to_resume(
                              key, std::min(left, worthwhile_stay(*ledger_, job.lane()))));
}

std::vector<Promise> Planner::take_promises(bool cut_short) {
    if (!cut_short) return std::move(promises_);
    for (auto& [shape, promises] : earlier_)
        std::ranges::move(promises, std::back_inserter(promises_));
    return std::move(promises_);
}

std::optional<Duration> promised_start(const Ledger& ledger, std::span<const Promise> promises,
                                       JobId id) {
    const Shape* shape = ledger.jobs().at(id).shape_in_line();
    std::vector<Duration> starts;
    for (const Promise& promise : promises) {
        if (promise.shape.get() == shape) starts.push_back(promise.booking.begin);
    }
    std::ranges::sort(starts);
    std::int64_t before = 0;
    for (auto rank = shape->waiting.begin();
         rank != shape->waiting.end() && before < std::ssize(starts); ++rank) {
        if (rank->job == id) return starts[static_cast<std::size_t>(before)];
        before += tasks_in_line(ledger, *shape, *rank);
    }
    return std::nullopt;
}

}  // namespace rmgr
