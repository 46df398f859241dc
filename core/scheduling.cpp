// What starts, and what is handed to a worker ahead of time.
//
// A sync and a round trip for each task would cost more than a short task does. So when the first
// in line has the shape of attempts that are running, and the last of those was brief, the next few
// tasks are dispatched in one commit to take over those slots. They keep their place in line: they
// start on any slot that comes free, and are recalled when something else should go first.
#include <fmt/core.h>

#include <algorithm>

#include "core/dependency.hpp"
#include "core/engine.hpp"
#include "core/matching.hpp"
#include "core/obstacle.hpp"
#include "core/text.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// After a power cut every task that was ahead is lost, so there are few, and only for a moment.
constexpr Duration work_ahead = 50ms;
constexpr std::int64_t most_ahead_of_a_slot = 32;
constexpr std::int64_t most_ahead = 512;

bool wants(const Request& request, const std::string& extra) {
    return extra == any_gpu ? request.gpus > 0 : request.use.contains(extra);
}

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
    for (const AttemptKey& key : std::vector{ledger_.ahead()}) {
        const Attempt& attempt = ledger_.attempts().at(key);
        if (attempt.returning) continue;
        if (told.insert(attempt.allocation.front().node).second)
            order({.kind = Order::Kind::recall, .key = key});
        emit_for(key, {.kind = EventKind::recalling});
    }
}

// False while one still waits for its CPUs.
bool Engine::resume_attempts() {
    if (!ledger_.resuming().empty() && !ledger_.ahead().empty()) {
        recall();
        return false;
    }
    while (!ledger_.resuming().empty()) {
        const AttemptKey key = *ledger_.resuming().begin();
        if (!ledger_.pool().can_reclaim_cpus(ledger_.attempts().at(key).allocation)) return false;
        emit_for(key, {.kind = EventKind::resumed});
        order_wish(key);
    }
    return true;
}

// Gives free slots to the tasks that are ahead. False if they had to be recalled.
bool Engine::promote() {
    const auto& heads = ledger_.line().heads();
    const auto outranked = [&](const AttemptKey& key) {
        return heads.begin()->first < Rank{ledger_.jobs().at(key.job).rules().priority, key.job};
    };
    if (!heads.empty() && !ledger_.ahead().empty() && outranked(ledger_.ahead().back())) {
        recall();
        return false;
    }
    while (!ledger_.ahead().empty()) {
        const AttemptKey key = ledger_.ahead().front();
        const Allocation allocation = ledger_.attempts().at(key).allocation;
        const Shape* shape = ledger_.shape_of(key);
        if (shape == nullptr || !ledger_.pool().place_on(allocation.front().node, shape->request))
            break;
        emit_for(key, {.kind = EventKind::started, .allocation = allocation});
        order({.kind = Order::Kind::launch, .key = key});
    }
    return true;
}

void Engine::start_next(JobId id, Allocation allocation, bool ahead) {
    const Job& job = ledger_.jobs().at(id);
    const Position position = ledger_.next_task(job).value();
    const AttemptKey key{id, job.numbering().number_at(position), job.note_at(position).attempt};
    emit_for(key, {.kind = ahead ? EventKind::dispatched : EventKind::started,
                   .allocation = std::move(allocation)});
    order({.kind = ahead ? Order::Kind::launch_ahead : Order::Kind::launch, .key = key});
}

void Engine::hand_ahead(Shape& shape) {
    const Request& request = shape.request;
    if (!shape.last_run || *shape.last_run > work_ahead || request.pins() || request.gpus > 0)
        return;
    const std::int64_t depth =
        std::min(work_ahead / std::max(*shape.last_run, Duration{1}), most_ahead_of_a_slot);
    std::map<NodeId, std::int64_t> waiting;
    for (const AttemptKey& key : ledger_.ahead())
        ++waiting[ledger_.attempts().at(key).allocation.front().node];

    for (const auto& [id, running] : shape.running) {
        const Node& node = ledger_.pool().nodes().at(id);
        // A node that is overbooked, by a drain or by shrinking, must get its slots back.
        if (!node.online || node.load.amounts.cpus > node.usable_cpus() ||
            node.load.amounts.memory > node.spec.capacity.memory) {
            continue;
        }
        const std::int64_t wanted = std::min(running * depth, most_ahead);
        // Topping up only when half have gone makes one sync serve many.
        if (waiting[id] > wanted / 2) continue;
        auto share = match(emptied(node, false), request);
        if (share) share->node = id;
        for (std::int64_t count = waiting[id]; share && count < wanted; ++count) {
            const auto& heads = ledger_.line().heads();
            if (heads.empty() || heads.begin()->second != &shape) return;
            const JobId job = heads.begin()->first.job;
            if (ledger_.jobs().at(job).is_attached()) return;
            start_next(job, {*share}, true);
        }
    }
}

void Engine::schedule() {
    // Until a recall is answered we cannot tell which slots are in use.
    if (ledger_.is_recalling() || !resume_attempts() || !promote()) return;
    const auto& heads = ledger_.line().heads();
    std::vector<std::string> awaited;
    for (auto head = heads.begin(); head != heads.end();) {
        const auto [rank, shape] = *head;
        if (!ledger_.ahead().empty() && ledger_.shape_of(ledger_.ahead().front()) != shape) return;
        const Request& request = shape->request;
        if (std::ranges::any_of(awaited,
                                [&](const auto& extra) { return wants(request, extra); })) {
            ++head;
        } else if (auto allocation = ledger_.pool().place(request)) {
            start_next(rank.job, std::move(*allocation), false);
            head = heads.lower_bound(rank);
        } else if (auto extra = ledger_.pool().lacking_extra(request)) {
            awaited.push_back(std::move(*extra));
            ++head;
        } else {
            if (awaited.empty()) hand_ahead(*shape);
            return;
        }
    }
}

std::optional<std::string> Engine::explain(JobId id) const {
    const Job* job = ledger_.find(id);
    if (job == nullptr) return std::nullopt;
    for (const AttemptKey& key : ledger_.attempts_of(id)) {
        const Attempt& attempt = ledger_.attempts().at(key);
        if (attempt.cancelling && job->tasks.pending.empty()) return "is being cancelled";
        if (attempt.resuming) return "waits for CPUs to resume";
    }
    if (job->tasks.pending.empty()) {
        return job->tasks.counts.pending > 0 ? std::optional{"is about to start"} : std::nullopt;
    }
    const Rules& rules = job->rules();
    const auto position = ledger_.next_task(*job);
    if (!position) {
        if (!job->has_begun()) {
            return fmt::format("begins in {}", format_duration(*rules.begin - ledger_.now().wall));
        }
        if (rules.max_running && job->tasks.counts.running >= *rules.max_running) {
            return fmt::format("runs at most {} at a time", counted(*rules.max_running, "task"));
        }
        for (const Dependency& dependency : rules.dependencies) {
            if (ledger_.waits_for(dependency)) return "waits for " + parent_name(dependency);
        }
        return job->backing_off().empty() ? "waits for its paused tasks"
                                          : "waits before it is tried again";
    }
    const Request& request = job->request_at(*position);
    const Pool& pool = ledger_.pool();
    if (!ledger_.resuming().empty()) {
        return fmt::format("waits for job {} to resume", ledger_.resuming().begin()->job);
    }
    for (const auto& [rank, shape] : ledger_.line().heads()) {
        if (rank >= Rank{rules.priority, id} || job->is_parked()) break;
        const auto extra = pool.lacking_extra(shape->request);
        if (!extra || wants(request, *extra)) return fmt::format("waits behind job {}", rank.job);
    }
    return shortage(pool, request);
}

}  // namespace rmgr
