#include "core/schedule/walk.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace rmgr {
namespace {

// What is held now counts as if it went on for this part of the half-life. That shares an idle
// machine out at once, and leaves the shares that usage converges to as they are.
constexpr double lookahead = 0.01;

bool is_later(const Turn& one, const Turn& other) {
    const auto order = [](const Turn& turn) {
        return std::tuple{-turn.rank.priority, !turn.aged, turn.due, turn.rank.job};
    };
    return order(one) > order(other);
}

// Under `adaptive`, a job is served as if it had come this much later. It stays below the ageing,
// so that only so many jobs can ever come before it.
Duration handicap(const Ledger& ledger, const Demand& demand) {
    constexpr double patience = 100;  // in run times, for a job that takes the whole pool
    const Duration ageing = ledger.policies().scheduler.ageing;
    const Duration length =
        ledger.prediction_for(demand).value_or(demand.request.time_limit.value_or(ageing));
    const double width = static_cast<double>(demand.holding.cpus) /
                         static_cast<double>(std::max(ledger.pool().total_cpus(), 1L));
    // The mean wait is least by length times width, and the slowdown of wide jobs by length alone.
    const double size = patience * seconds_in(length) * std::sqrt(width);
    return std::chrono::round<Duration>(ageing * (size / (size + seconds_in(ageing))));
}

}  // namespace

std::int64_t tasks_in_line(const Ledger& ledger, const Shape& shape, Rank rank) {
    if (!shape.waiting.contains(rank)) return 0;
    const Job& job = ledger.jobs().at(rank.job);
    const Rules& rules = job.rules();
    const auto holds_some_back = [&](const Dependency& dependency) {
        return ledger.waits_for(dependency);
    };
    if (!job.is_array() || !job.backing_off().empty() ||
        std::ranges::any_of(rules.dependencies, holds_some_back)) {
        return 1;
    }
    return std::min(job.tasks.pending.size(), rules.max_running.value_or(most_tasks) - job.begun());
}

Walk::Walk(const Ledger& ledger)
    : ledger_(&ledger),
      shares_matter_(ledger.policies().fair_share.enabled && ledger.line().meters().size() > 1) {
    cursors_.reserve(ledger.line().busy_lanes().size());
    for (const Lane* lane : ledger.line().busy_lanes()) {
        cursors_.push_back({lane});
        enlist(cursors_.size() - 1);
    }
}

Turn Walk::turn_of(Shape& shape, Rank rank) const {
    Turn turn{&shape, rank};
    if (!shape.lane->is_adaptive()) return turn;
    turn.due = ledger_->jobs().at(rank.job).waiting_since();
    turn.aged = ledger_->now().steady - turn.due >= ledger_->policies().scheduler.ageing;
    turn.due += handicap(*ledger_, shape);
    return turn;
}

double Walk::standing(const Meter& meter) const {
    const Duration half_life = ledger_->policies().fair_share.half_life;
    const auto planned = planned_.find(&meter);
    const double usage = meter.usage(ledger_->now(), half_life) +
                         meter.rate() * lookahead * seconds_in(half_life) +
                         (planned == planned_.end() ? 0 : planned->second);
    return usage / static_cast<double>(meter.weight);
}

Walk::Key Walk::key_of(const Turn& turn) const {
    const Lane& lane = *turn.shape->lane;
    const bool by_share = shares_matter_ && !turn.aged;
    return {lane.is_preemptible(),
            -lane.queue->settings.priority,
            -turn.rank.priority,
            !turn.aged,
            by_share ? standing(*lane.outer) : 0,
            by_share && lane.inner != lane.outer ? standing(*lane.inner) : 0,
            turn.due,
            turn.rank.job};
}

// An adaptive lane is not served in the order of its heads, so it needs many of them at once.
void Walk::feed(Cursor& cursor) {
    const auto& heads = cursor.lane->heads;
    const std::int64_t wanted =
        cursor.lane->is_adaptive() ? ledger_->policies().scheduler.depth : 1;
    for (auto head = cursor.fed_through ? heads.upper_bound(*cursor.fed_through) : heads.begin();
         head != heads.end() && cursor.unvisited < wanted; ++head) {
        cursor.fed_through = head->first;
        if (visited_.contains(head->second)) continue;
        cursor.turns.push_back(turn_of(*head->second, head->first));
        std::ranges::push_heap(cursor.turns, is_later);
        ++cursor.unvisited;
    }
}

void Walk::enlist(std::size_t cursor) {
    Cursor& lane = cursors_[cursor];
    if (lane.unvisited == 0) feed(lane);
    if (lane.turns.empty()) return;
    entries_.push_back({key_of(lane.turns.front()), cursor, version_});
    std::ranges::push_heap(entries_, std::greater{}, &Entry::key);
}

std::optional<Turn> Walk::peek() {
    while (!current_ && !entries_.empty()) {
        std::ranges::pop_heap(entries_, std::greater{}, &Entry::key);
        const Entry entry = entries_.back();
        entries_.pop_back();
        // Standings only rise during a walk, so one that is out of date can be put back later.
        if (shares_matter_ && entry.version != version_) {
            enlist(entry.cursor);
        } else {
            current_ = entry.cursor;
        }
    }
    return current_ ? std::optional{cursors_[*current_].turns.front()} : std::nullopt;
}

Turn Walk::take() {
    Cursor& cursor = cursors_[current_.value()];
    std::ranges::pop_heap(cursor.turns, is_later);
    const Turn turn = cursor.turns.back();
    cursor.turns.pop_back();
    if (visited_.insert(turn.shape).second) --cursor.unvisited;
    return turn;
}

// To the next task of the same shape.
void Walk::go_on(Turn turn) {
    std::vector<Turn>& turns = cursors_[current_.value()].turns;
    const std::set<Rank>& waiting = turn.shape->waiting;
    if (turn.tasks_before < tasks_in_line(*ledger_, *turn.shape, turn.rank)) {
        turns.push_back(turn);
        std::ranges::push_heap(turns, is_later);
    } else if (const auto next = waiting.upper_bound(turn.rank); next != waiting.end()) {
        turns.push_back(turn_of(*turn.shape, *next));
        std::ranges::push_heap(turns, is_later);
    }
    enlist(std::exchange(current_, std::nullopt).value());
}

void Walk::started(JobId job) {
    ++version_;
    Turn turn = take();
    if (job != turn.rank.job) ++turn.tasks_before;
    go_on(turn);
}

void Walk::planned(Duration length) {
    Turn turn = take();
    if (const Lane& lane = *turn.shape->lane; shares_matter_) {
        const FairShareSettings& shares = ledger_->policies().fair_share;
        const Holding& holding = turn.shape->holding;
        const double charge =
            static_cast<double>(holding.cpus + holding.gpus * shares.gpu_cost) *
            std::min(seconds_in(length), lookahead * seconds_in(shares.half_life));
        ++version_;
        planned_[lane.inner] += charge;
        if (lane.outer != lane.inner) planned_[lane.outer] += charge;
    }
    ++turn.tasks_before;
    go_on(turn);
}

void Walk::skip_job() {
    Turn turn = take();
    turn.tasks_before = most_tasks;
    go_on(turn);
}

void Walk::skip_shape() {
    take();
    enlist(std::exchange(current_, std::nullopt).value());
}

void Walk::skip_lane() {
    current_.reset();
}

bool Walk::has_other_shapes() const {
    const Cursor& cursor = cursors_[current_.value()];
    if (!entries_.empty() || cursor.turns.size() > 1) return true;
    const auto& heads = cursor.lane->heads;
    return std::any_of(heads.upper_bound(cursor.fed_through.value()), heads.end(),
                       [&](const auto& head) { return !visited_.contains(head.second); });
}

bool Walk::precedes(JobId id, Shape& shape) const {
    const Turn theirs = turn_of(shape, {ledger_->jobs().at(id).rules().priority, id});
    return key_of(cursors_[current_.value()].turns.front()) < key_of(theirs);
}

}  // namespace rmgr
