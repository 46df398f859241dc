#include "core/schedule/queue_scan.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace rmgr {
namespace {

// What is held now counts as if it went on for this part of the half-life. That shares an idle
// machine out at once, and leaves the shares that usage converges to as they are.
constexpr double lookahead = 0.01;

bool is_later(const Candidate& one, const Candidate& other) {
    const auto order = [](const Candidate& candidate) {
        return std::tuple{-candidate.rank.priority, !candidate.aged, candidate.due,
                          candidate.rank.job};
    };
    return order(one) > order(other);
}

// Under `adaptive`, a job is served as if it had come this much later. It stays below the ageing,
// so that only so many jobs can ever come before it.
Duration handicap(const ClusterState& cluster, const Demand& demand) {
    constexpr double patience = 100;  // in run times, for a job that takes the whole pool
    const Duration ageing = cluster.policies().scheduler.ageing;
    const Duration length =
        cluster.prediction_for(demand).value_or(demand.request.time_limit.value_or(ageing));
    const double width = static_cast<double>(demand.cap_usage.cpus) /
                         static_cast<double>(std::max(cluster.pool().total_cpus(), 1L));
    // The mean wait is least by length times width, and the slowdown of wide jobs by length alone.
    const double size = patience * seconds_in(length) * std::sqrt(width);
    return std::chrono::round<Duration>(ageing * (size / (size + seconds_in(ageing))));
}

}  // namespace

std::int64_t tasks_in_line(const ClusterState& cluster, const Shape& shape, Rank rank) {
    if (!shape.waiting.contains(rank)) return 0;
    const Job& job = cluster.jobs().at(rank.job);
    const Rules& rules = job.rules();
    const auto holds_some_back = [&](const Dependency& dependency) {
        return cluster.waits_for(dependency);
    };
    if (!job.is_array() || !job.backing_off().empty() ||
        std::ranges::any_of(rules.dependencies, holds_some_back)) {
        return 1;
    }
    return std::min(job.tasks.pending.size(), rules.max_running.value_or(most_tasks) - job.begun());
}

QueueScan::QueueScan(const ClusterState& cluster)
    : cluster_(&cluster),
      shares_matter_(cluster.policies().fair_share.enabled &&
                     cluster.pending().meters().size() > 1) {
    cursors_.reserve(cluster.pending().busy_subqueues().size());
    for (const Subqueue* subqueue : cluster.pending().busy_subqueues()) {
        cursors_.push_back({subqueue});
        enlist(cursors_.size() - 1);
    }
}

Candidate QueueScan::candidate_of(Shape& shape, Rank rank) const {
    Candidate candidate{&shape, rank};
    if (!shape.subqueue->is_adaptive()) return candidate;
    candidate.due = cluster_->jobs().at(rank.job).waiting_since();
    candidate.aged =
        cluster_->now().steady - candidate.due >= cluster_->policies().scheduler.ageing;
    candidate.due += handicap(*cluster_, shape);
    return candidate;
}

double QueueScan::standing(const UsageMeter& meter) const {
    const Duration half_life = cluster_->policies().fair_share.half_life;
    const auto planned = planned_.find(&meter);
    const double usage = meter.usage(cluster_->now(), half_life) +
                         meter.rate() * lookahead * seconds_in(half_life) +
                         (planned == planned_.end() ? 0 : planned->second);
    return usage / static_cast<double>(meter.weight);
}

QueueScan::Key QueueScan::key_of(const Candidate& candidate) const {
    const Subqueue& subqueue = *candidate.shape->subqueue;
    const bool by_share = shares_matter_ && !candidate.aged;
    return {subqueue.is_preemptible(),
            -subqueue.queue->settings.priority,
            -candidate.rank.priority,
            !candidate.aged,
            by_share ? standing(*subqueue.outer) : 0,
            by_share && subqueue.inner != subqueue.outer ? standing(*subqueue.inner) : 0,
            candidate.due,
            candidate.rank.job};
}

// An adaptive lane is not served in the order of its heads, so it needs many of them at once.
void QueueScan::feed(Cursor& cursor) {
    const auto& heads = cursor.subqueue->heads;
    const std::int64_t wanted =
        cursor.subqueue->is_adaptive() ? cluster_->policies().scheduler.depth : 1;
    for (auto head = cursor.fed_through ? heads.upper_bound(*cursor.fed_through) : heads.begin();
         head != heads.end() && cursor.unvisited < wanted; ++head) {
        cursor.fed_through = head->first;
        if (visited_.contains(head->second)) continue;
        cursor.candidates.push_back(candidate_of(*head->second, head->first));
        std::ranges::push_heap(cursor.candidates, is_later);
        ++cursor.unvisited;
    }
}

void QueueScan::enlist(std::size_t cursor) {
    Cursor& subqueue = cursors_[cursor];
    if (subqueue.unvisited == 0) feed(subqueue);
    if (subqueue.candidates.empty()) return;
    entries_.push_back({key_of(subqueue.candidates.front()), cursor, version_});
    std::ranges::push_heap(entries_, std::greater{}, &Entry::key);
}

std::optional<Candidate> QueueScan::peek() {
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
    return current_ ? std::optional{cursors_[*current_].candidates.front()} : std::nullopt;
}

Candidate QueueScan::take() {
    Cursor& cursor = cursors_[current_.value()];
    std::ranges::pop_heap(cursor.candidates, is_later);
    const Candidate candidate = cursor.candidates.back();
    cursor.candidates.pop_back();
    if (visited_.insert(candidate.shape).second) --cursor.unvisited;
    return candidate;
}

// To the next task of the same shape.
void QueueScan::go_on(Candidate candidate) {
    std::vector<Candidate>& candidates = cursors_[current_.value()].candidates;
    const std::set<Rank>& waiting = candidate.shape->waiting;
    if (candidate.tasks_before < tasks_in_line(*cluster_, *candidate.shape, candidate.rank)) {
        candidates.push_back(candidate);
        std::ranges::push_heap(candidates, is_later);
    } else if (const auto next = waiting.upper_bound(candidate.rank); next != waiting.end()) {
        candidates.push_back(candidate_of(*candidate.shape, *next));
        std::ranges::push_heap(candidates, is_later);
    }
    enlist(std::exchange(current_, std::nullopt).value());
}

void QueueScan::started(JobId job) {
    ++version_;
    Candidate candidate = take();
    if (job != candidate.rank.job) ++candidate.tasks_before;
    go_on(candidate);
}

void QueueScan::planned(Duration length) {
    Candidate candidate = take();
    if (const Subqueue& subqueue = *candidate.shape->subqueue; shares_matter_) {
        const FairShareSettings& shares = cluster_->policies().fair_share;
        const CapUsage& cap_usage = candidate.shape->cap_usage;
        const double charge =
            static_cast<double>(cap_usage.cpus + cap_usage.gpus * shares.gpu_cost) *
            std::min(seconds_in(length), lookahead * seconds_in(shares.half_life));
        ++version_;
        planned_[subqueue.inner] += charge;
        if (subqueue.outer != subqueue.inner) planned_[subqueue.outer] += charge;
    }
    ++candidate.tasks_before;
    go_on(candidate);
}

void QueueScan::skip_job() {
    Candidate candidate = take();
    candidate.tasks_before = most_tasks;
    go_on(candidate);
}

void QueueScan::skip_shape() {
    take();
    enlist(std::exchange(current_, std::nullopt).value());
}

void QueueScan::skip_lane() {
    current_.reset();
}

bool QueueScan::has_other_shapes() const {
    const Cursor& cursor = cursors_[current_.value()];
    if (!entries_.empty() || cursor.candidates.size() > 1) return true;
    const auto& heads = cursor.subqueue->heads;
    return std::any_of(heads.upper_bound(cursor.fed_through.value()), heads.end(),
                       [&](const auto& head) { return !visited_.contains(head.second); });
}

bool QueueScan::precedes(JobId id, Shape& shape) const {
    const Candidate theirs = candidate_of(shape, {cluster_->jobs().at(id).rules().priority, id});
    return key_of(cursors_[current_.value()].candidates.front()) < key_of(theirs);
}

}  // namespace rmgr
