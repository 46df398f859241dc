// What is handed to a worker ahead of time.
//
// A sync and a round trip for each task would cost more than a short task does. So when the first
// in line has the shape of attempts that are running, and the last of those was brief, the next few
// tasks are dispatched in one commit to take over those slots. They keep their place in line: they
// start on any slot that comes free, and are recalled when something else should go first.
#include <fmt/core.h>

#include <algorithm>

#include "core/engine/engine.hpp"
#include "core/pool/matching.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// After a power cut every task that was ahead is lost, so there are few, and only for a moment.
constexpr Duration work_ahead = 50ms;
constexpr Duration longest_wait = 1min;  // far beyond that after which a worker returns them
constexpr std::int64_t most_ahead_of_a_slot = 32;
constexpr std::int64_t most_ahead = 512;
constexpr std::int64_t round_trips_ahead = 6;
constexpr Duration longest_round_trip = 200ms;
constexpr Duration shortest_task = 1ms;

}  // namespace

std::string slot_of(const Allocation& allocation) {
    const Share& share = allocation.front();
    if (allocation.size() > 1 || !share.pinned.empty() || !share.gpus.empty()) return {};
    std::string slot = fmt::format("{} {}", share.cpus, share.memory);
    for (const auto& [name, count] : share.use) slot += fmt::format(" {}={}", name, count);
    return slot;
}

void Engine::recall() {
    std::set<NodeId> told;
    for (const AttemptKey& key : std::vector{cluster_.prefetched()}) {
        const Attempt& attempt = cluster_.attempts().at(key);
        if (attempt.returning) continue;
        if (told.insert(attempt.allocation.front().node).second)
            order({.kind = Order::Kind::recall, .key = key});
        emit_for(key, {.kind = EventKind::recalling});
    }
}

// Gives free slots to the tasks that are ahead. False if they had to be recalled.
bool Engine::promote(QueueScan& scan) {
    if (cluster_.prefetched().empty()) return true;
    const AttemptKey last = cluster_.prefetched().back();
    Shape* const own = cluster_.shape_of(last);
    if (scan.peek() && (own == nullptr || scan.precedes(last.job, *own))) {
        recall();
        return false;
    }
    std::set<NodeId> full;
    for (const AttemptKey& key : std::vector{cluster_.prefetched()}) {
        const NodeId node = cluster_.attempts().at(key).allocation.front().node;
        if (full.contains(node)) continue;
        const Shape* shape = cluster_.shape_of(key);
        if (shape == nullptr ||
            broken_cap(shape->subqueue->queue->settings, shape->cap_usage,
                       shape->subqueue->queue->held, *shape->subqueue->held_by_user)) {
            break;
        }
        if (!cluster_.pool().place_on(node, shape->request)) {
            full.insert(node);
            if (full.size() == cluster_.pool().by_free_cpus().size()) break;
            continue;
        }
        const Allocation allocation = cluster_.attempts().at(key).allocation;
        emit_for(key, {.kind = EventKind::started, .allocation = allocation});
        order({.kind = Order::Kind::launch, .key = key});
    }
    return true;
}

// True if it handed any over.
bool Engine::prefetch(Shape& shape, QueueScan& scan, const Lenders& lenders) {
    const Request& request = shape.request;
    const Subqueue& subqueue = *shape.subqueue;
    // Tasks that are ahead have left the line, and nothing would be preempted for them.
    if (!shape.last_run || request.pins() || request.gpus > 0 || request.node_count > 1 ||
        (cluster_.preemptible_count() > 0 && !subqueue.is_preemptible())) {
        return false;
    }
    if (!prefetch_enabled_ || cluster_.first_to_resume() || !cluster_.loans().empty() ||
        (!lenders.borrowers().empty() && !lenders.is_awaited(shape.waiting.begin()->job))) {
        return false;
    }
    if (*shape.last_run > work_ahead + round_trips_ahead * longest_round_trip) return false;
    const std::size_t before = cluster_.prefetched().size();
    const Duration last_end =
        cluster_.now().steady + longest_occupancy(cluster_, request) + longest_wait;
    const Duration run = std::max(*shape.last_run, Duration{1});
    std::map<NodeId, std::int64_t> waiting;
    for (const AttemptKey& key : cluster_.prefetched())
        ++waiting[cluster_.attempts().at(key).allocation.front().node];

    for (const auto& [id, running] : shape.running) {
        const Node& node = cluster_.pool().nodes().at(id);
        // A node that is overbooked, by a drain or by shrinking, must get its slots back.
        if (!node.is_present() || node.load.amounts.cpus > node.usable_cpus() ||
            node.load.amounts.memory > node.spec.capacity.memory ||
            !cluster_.pool().may_use(node, request, subqueue.node_filter()) ||
            reservation_against(cluster_, id, subqueue.owner.user, last_end)) {
            continue;
        }
        // It must not run dry while its results come here and more go there.
        const Duration on_the_way =
            round_trips_ahead * std::min(node.spec.round_trip, longest_round_trip);
        const std::int64_t depth = std::min((work_ahead + on_the_way) / run,
                                            most_ahead_of_a_slot + on_the_way / shortest_task);
        const std::int64_t wanted =
            std::min((running - count_waiting(shape, id)) * depth, most_ahead);
        // Topping up only when half have gone makes one sync serve many.
        if (waiting[id] > wanted / 2) continue;
        auto share = match(emptied(node, false), request);
        if (share) share->node = id;
        for (std::int64_t count = waiting[id]; share && count < wanted; ++count) {
            const auto candidate = scan.peek();
            if (!candidate || candidate->shape != &shape ||
                cluster_.jobs().at(candidate->rank.job).is_attached())
                return cluster_.prefetched().size() > before;
            scan.started(start_task(shape.waiting.begin()->job, {*share}, true).job);
        }
    }
    return cluster_.prefetched().size() > before;
}

}  // namespace rmgr
