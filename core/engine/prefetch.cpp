// Sends short tasks to a worker before a slot is free.
//
// A sync and a round trip for each task would cost more than a short task does. So if the first
// queued job has the same shape as running attempts, and the last of those was short, its next few
// tasks are dispatched in one commit. These prefetched tasks keep their place in the queue: they
// start on any slot that becomes free, and are recalled when another job should go first.
#include <fmt/core.h>

#include <algorithm>

#include "core/engine/engine.hpp"
#include "core/pool/matching.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// A power cut loses every prefetched task, so only this much work is prefetched for each slot.
constexpr Duration prefetched_work = 50ms;
constexpr Duration longest_wait = 1min;  // A worker returns waiting tasks much sooner.
constexpr std::int64_t most_prefetched_per_slot = 32;
constexpr std::int64_t most_prefetched = 512;
constexpr std::int64_t prefetched_round_trips = 6;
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

// Starts prefetched tasks on slots that are free. Returns false if they had to be recalled instead.
bool Engine::start_prefetched(QueueScan& scan) {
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

// Returns true if it has dispatched any task.
bool Engine::prefetch(Shape& shape, QueueScan& scan, const Lenders& lenders) {
    const Request& request = shape.request;
    const Subqueue& subqueue = *shape.subqueue;
    // Prefetched tasks have left the pending queue, so no job would be preempted for them.
    if (!shape.last_run || request.pins() || request.gpus > 0 || request.node_count > 1 ||
        (cluster_.preemptible_count() > 0 && !subqueue.is_preemptible())) {
        return false;
    }
    if (!prefetch_enabled_ || cluster_.first_to_resume() || !cluster_.loans().empty() ||
        (!lenders.borrowers().empty() && !lenders.is_awaited(shape.waiting.begin()->job))) {
        return false;
    }
    if (*shape.last_run > prefetched_work + prefetched_round_trips * longest_round_trip)
        return false;
    const std::size_t before = cluster_.prefetched().size();
    const Duration last_end =
        cluster_.now().steady + longest_occupancy(cluster_, request) + longest_wait;
    const Duration run = std::max(*shape.last_run, Duration{1});
    std::map<NodeId, std::int64_t> waiting;
    for (const AttemptKey& key : cluster_.prefetched())
        ++waiting[cluster_.attempts().at(key).allocation.front().node];

    for (const auto& [id, running] : shape.running) {
        const Node& node = cluster_.pool().nodes().at(id);
        // A node that is overbooked, because it was drained or has shrunk, must get its slots back.
        if (!node.is_present() || node.load.amounts.cpus > node.usable_cpus() ||
            node.load.amounts.memory > node.spec.capacity.memory ||
            !cluster_.pool().may_use(node, request, subqueue.node_filter()) ||
            reservation_against(cluster_, id, subqueue.owner.user, last_end)) {
            continue;
        }
        // The worker must not run out of tasks while its results travel here and new tasks travel
        // there.
        const Duration on_the_way =
            prefetched_round_trips * std::min(node.spec.round_trip, longest_round_trip);
        const std::int64_t depth = std::min((prefetched_work + on_the_way) / run,
                                            most_prefetched_per_slot + on_the_way / shortest_task);
        const std::int64_t wanted =
            std::min((running - count_waiting(shape, id)) * depth, most_prefetched);
        // Refilling only after half of the tasks have gone lets one sync serve many tasks.
        if (waiting[id] > wanted / 2) continue;
        auto share = match(emptied(node, false), request);
        if (share) share->node = id;
        for (std::int64_t count = waiting[id]; share && count < wanted; ++count) {
            const auto candidate = scan.peek();
            if (!candidate || candidate->shape != &shape ||
                cluster_.jobs().at(candidate->rank.job).is_attached())
                return cluster_.prefetched().size() > before;
            scan.started(start_task(shape.waiting.begin()->job, {*share}, true).job);
            if (pass_again_) return true;
        }
    }
    return cluster_.prefetched().size() > before;
}

}  // namespace rmgr
