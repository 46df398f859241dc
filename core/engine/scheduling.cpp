// What starts, resumes and is preempted.
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/engine/engine.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// A full pass goes on beyond `depth`. Its cost grows with the line, and so does the time between
// two of them.
constexpr Duration full_pass_interval = 1s;
constexpr Duration interval_for_a_shape = 200us;

Duration pause_after_full_pass(std::int64_t turns) {
    return std::max(full_pass_interval, turns * interval_for_a_shape);
}

// The first aged job of each queue that cannot start is that queue's front.
void note_front(const Turn& turn, std::set<const Queue*>& fronted, Duration now) {
    Queue& queue = *turn.shape->lane->queue;
    if (turn.aged && fronted.insert(&queue).second &&
        std::exchange(queue.front, turn.rank.job) != turn.rank.job)
        queue.front_since = now;
}

}  // namespace

// False while those that wait for their CPUs leave no node on which anything could start.
bool Engine::resume_attempts() {
    if (!ledger_.first_to_resume()) return true;
    if (!ledger_.ahead().empty()) {
        recall();
        return false;
    }
    std::set<NodeId> awaited;
    for (const AttemptKey& key : std::set{ledger_.resuming()}) {
        if (!goes_before_the_line(ledger_, key)) continue;
        const Allocation& allocation = ledger_.attempts().at(key).allocation;
        const bool is_first = std::ranges::none_of(
            allocation, [&](const Share& share) { return awaited.contains(share.node); });
        if (is_first && ledger_.pool().can_reclaim_cpus(allocation)) {
            emit_for(key, {.kind = EventKind::resumed});
            order_wish(key);
            continue;
        }
        for (const Share& share : allocation) awaited.insert(share.node);
        if (is_first) make_way_to_resume(key);
    }
    return awaited.size() < ledger_.pool().nodes().size();
}

// Tenants on its pinned CPUs go first, and then the youngest.
void Engine::make_way_to_resume(const AttemptKey& key) {
    for (const Share& share : ledger_.attempts().at(key).allocation) {
        const Node& node = ledger_.pool().nodes().at(share.node);
        std::int64_t lacking = node.load.amounts.cpus + share.cpus - node.spec.capacity.cpus;
        std::set<std::tuple<bool, Duration, AttemptKey, std::int64_t>> tenants;
        for (const Stay& stay : ledger_.stays_on(share.node)) {
            const Attempt& attempt = ledger_.attempts().at(stay.key);
            if (attempt.paused || !ledger_.jobs().at(stay.key.job).lane().is_preemptible())
                continue;
            if (attempt.preemption) {
                lacking -= stay.cpus;
                continue;
            }
            const Share& theirs = share_on(attempt.allocation, share.node);
            tenants.emplace(theirs.pinned.shared_with(share.pinned).empty(),
                            ledger_.time_run(stay.key), stay.key, stay.cpus);
        }
        for (const auto& [apart, ran, tenant, cpus] : tenants) {
            if (apart && lacking <= 0) break;
            warn({tenant, ledger_.now().steady}, key.job);
            lacking -= cpus;
        }
    }
    preempt_the_warned();
}

void Engine::resume_on_idle_cpus(Planner& planner) {
    if (!ledger_.ahead().empty() && !ledger_.resuming().empty()) {
        recall();
        return;
    }
    for (const AttemptKey& key : std::set{ledger_.resuming()}) {
        if (!planner.has_idle_room(key)) continue;
        emit_for(key, {.kind = EventKind::resumed});
        order_wish(key);
        planner.note(key);
    }
}

void Engine::wake_at(Duration time) {
    const Duration now = ledger_.now().steady;
    if (time > now && time < now + open_ended / 2) next_pass_ = sooner(next_pass_, {time});
}

std::optional<WallTime> Engine::next_date() const {
    std::optional<WallTime> next;
    if (ledger_.line().busy_lanes().empty() && ledger_.resuming().empty()) return next;
    for (const Reservation& one : ledger_.reservations())
        next = sooner(next, {one.begin > ledger_.now().wall ? one.begin : one.end});
    return next;
}

void Engine::warn(const Eviction& eviction, JobId for_job) {
    if (eviction.warn_at > ledger_.now().steady) {
        wake_at(eviction.warn_at);
        return;
    }
    const AttemptKey& key = eviction.key;
    if (ledger_.attempts().at(key).cancelling) return;
    const Job& job = ledger_.jobs().at(key.job);
    const QueueSettings& queue = job.lane().queue->settings;
    const Request& request = job.request_at(ledger_.position_of(key));
    const std::int64_t signal = request.warn_signal.value_or(queue.preempt_signal.value_or(0));
    const Reach reach = request.warn_reach;
    emit_for(key, {.kind = EventKind::preempting, .detail = fmt::format("for job {}", for_job)});
    order({.kind = Order::Kind::signal, .key = key, .signal = signal, .reach = reach});
}

void Engine::preempt_the_warned() {
    for (const AttemptKey& key : std::set{ledger_.warned()}) {
        const WallTime due = ledger_.attempts().at(key).preempt_at.value();
        if (due > ledger_.now().wall) {
            wake_at(ledger_.now().steady_at(due));
            continue;
        }
        recall();
        emit_for(key, {.kind = EventKind::preempted});
        order_wish(key);
    }
}

AttemptKey Engine::start_task(JobId id, Allocation allocation, bool ahead) {
    const Job& job = ledger_.jobs().at(id);
    const Shape* const shape = job.shape_in_line();
    const Position position = ledger_.next_task(job).value();
    const AttemptKey key{id, job.numbering().number_at(position), job.note_at(position).attempt};
    const bool leased =
        has_retries_left(key) && std::ranges::any_of(allocation, [&](const Share& share) {
            return ledger_.pool().nodes().at(share.node).spec.remote;
        });
    emit_for(key, {.kind = ahead ? EventKind::dispatched : EventKind::started,
                   .allocation = std::move(allocation),
                   .leased = leased});
    order({.kind = ahead ? Order::Kind::launch_ahead : Order::Kind::launch, .key = key});
    // A next task with a request of its own joins the line where this pass may have been already.
    if (job.shape_in_line() != shape && ledger_.next_task(job)) pass_again_ = true;
    return key;
}

bool Engine::start_at_turn(const Turn& turn, Walk& walk, Planner& planner) {
    auto allocation = planner.place_now(*turn.shape);
    if (!allocation) return false;
    const AttemptKey key =
        start_task(turn.shape->waiting.begin()->job, std::move(*allocation), false);
    planner.note(key);
    walk.started(key.job);
    return true;
}

// Only a turn within `depth` can get a promise, and make others give way.
void Engine::put_off(const Turn& turn, Walk& walk, Planner& planner, bool within_depth) {
    if (!within_depth) {
        planner.skip(walk, turn);
        return;
    }
    for (const Eviction& eviction : planner.defer(walk, turn)) warn(eviction, turn.rank.job);
}

// False if it stopped where nothing more could start, and so left some turns out.
bool Engine::serve(Walk& walk, Planner& planner, bool full) {
    std::int64_t depth = ledger_.policies().scheduler.depth;
    bool first = true;  // nothing before this turn is still waiting
    bool resumed = false;
    std::int64_t turns = 0;
    if (full) planner.make_full();
    std::set<const Queue*> fronted;
    while (const auto turn = walk.peek()) {
        const auto shape = turn->shape->shared_from_this();
        if (first && !ledger_.ahead().empty() &&
            ledger_.shape_of(ledger_.ahead().front()) != shape.get()) {
            return false;
        }
        if (shape->lane->is_preemptible() && !std::exchange(resumed, true))
            resume_on_idle_cpus(planner);
        if (full && ++turns > ledger_.policies().scheduler.depth)
            next_full_pass_ = ledger_.now().steady + pause_after_full_pass(turns);
        if (planner.pass_over(walk, *turn)) continue;

        planner.begin_turn(*turn);
        if (start_at_turn(*turn, walk, planner)) continue;
        note_front(*turn, fronted, ledger_.now().steady);
        if (first && hand_ahead(*shape, walk, planner.lenders())) continue;
        if (start_on_loan(turn->rank.job, planner, Lenders::Circle::own)) {
            walk.started(turn->rank.job);
            pass_again_ = true;  // its lenders are no longer blocked
            continue;
        }
        first = false;
        const bool more_could_start = ledger_.preemptible_count() > 0 ||
                                      !planner.lenders().borrowers().empty() ||
                                      (planner.has_room() && walk.has_other_shapes());
        if (!more_could_start || (--depth < 0 && !full)) {
            if (more_could_start) wake_at(next_full_pass_);
            planner.leave_turn();
            return false;
        }
        put_off(*turn, walk, planner, depth >= 0);
    }
    return true;
}

void Engine::schedule() {
    next_pass_.reset();
    preempt_the_warned();
    // Until a recall is answered we cannot tell which slots are in use.
    if (ledger_.is_recalling()) return;
    // An attempt that is to resume may wait for CPUs whose holder waits for a job in line.
    if (!resume_attempts() && (ledger_.waits().empty() || !ledger_.ahead().empty())) return;
    if (!ledger_.ahead().empty() && is_ahead_in_the_way(Lenders{ledger_})) {
        recall();
        return;
    }
    const bool full = ledger_.now().steady >= next_full_pass_;
    do {
        Walk walk{ledger_};
        if (!promote(walk)) return;
        Planner planner{ledger_, std::exchange(promises_, {})};
        const bool whole = serve(walk, planner, full);
        if (planner.has_cut_a_lane()) wake_at(next_full_pass_);
        if (whole || ledger_.ahead().empty()) resume_on_idle_cpus(planner);
        // Who is blocked is known only in a pass that has lent nothing so far.
        pass_again_ = pass_again_ || serve_borrowers(planner) || (whole && planner.has_unclaimed());
        promises_ = planner.take_promises(!whole);
    } while (std::exchange(pass_again_, false));
    for (const Promise& promise : promises_) wake_at(promise.booking.begin);
    preempt_the_warned();
}

}  // namespace rmgr
