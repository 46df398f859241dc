#include "core/schedule/queue_scan.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace rmgr {
namespace {

// What a user holds now is charged as if it continued for this fraction of the half-life. That
// divides an idle machine fairly at once, and does not change the long-term shares.
constexpr double lookahead = 0.01;

bool is_later(const Candidate& one, const Candidate& other) {
    const auto order = [](const Candidate& candidate) {
        return std::tuple{-candidate.rank.priority, !candidate.aged, candidate.due,
                          candidate.rank.job};
    };
    return order(one) > order(other);
}

// Under `adaptive`, a job is served as if it had arrived this much later. The penalty stays below
// `ageing`, so only a limited number of jobs can pass it.
Duration size_penalty(const ClusterState& cluster, const Demand& demand) {
    constexpr double run_times = 100;  // A job on the whole pool is delayed by this many run times.
    const Duration ageing = cluster.policies().scheduler.ageing;
    const Duration length =
        cluster.prediction_for(demand).value_or(demand.request.time_limit.value_or(ageing));
    const double width = static_cast<double>(demand.cap_usage.cpus) /
                         static_cast<double>(std::max(cluster.pool().total_cpus(), 1L));
    // Ordering by length times width minimises the mean wait, and ordering by length minimises the
    // slowdown of wide jobs. The square root is a compromise.
    const double size = run_times * seconds_in(length) * std::sqrt(width);
    return std::chrono::round<Duration>(ageing * (size / (size + seconds_in(ageing))));
}

}  // namespace

std::int64_t queued_tasks(const ClusterState& cluster, const Shape& shape, Rank rank) {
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
        push_cursor(cursors_.size() - 1);
    }
}

Candidate QueueScan::candidate_of(Shape& shape, Rank rank) const {
    Candidate candidate{&shape, rank};
    if (!shape.subqueue->is_adaptive()) return candidate;
    candidate.due = cluster_->jobs().at(rank.job).waiting_since();
    candidate.aged =
        cluster_->now().steady - candidate.due >= cluster_->policies().scheduler.ageing;
    candidate.due += size_penalty(*cluster_, shape);
    return candidate;
}

double QueueScan::usage_per_weight(const UsageMeter& meter) const {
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
            by_share ? usage_per_weight(*subqueue.outer) : 0,
            by_share && subqueue.inner != subqueue.outer ? usage_per_weight(*subqueue.inner) : 0,
            candidate.due,
            candidate.rank.job};
}

// An adaptive subqueue is not served in the order of its heads, so many are needed at once.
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

void QueueScan::push_cursor(std::size_t cursor) {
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
        // Usage only rises during a scan, so an outdated entry can safely be put back when it is
        // reached.
        if (shares_matter_ && entry.version != version_) {
            push_cursor(entry.cursor);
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

// Moves on to the next task of the same shape.
void QueueScan::advance(Candidate candidate) {
    std::vector<Candidate>& candidates = cursors_[current_.value()].candidates;
    const std::set<Rank>& waiting = candidate.shape->waiting;
    if (candidate.tasks_before < queued_tasks(*cluster_, *candidate.shape, candidate.rank)) {
        candidates.push_back(candidate);
        std::ranges::push_heap(candidates, is_later);
    } else if (const auto next = waiting.upper_bound(candidate.rank); next != waiting.end()) {
        candidates.push_back(candidate_of(*candidate.shape, *next));
        std::ranges::push_heap(candidates, is_later);
    }
    push_cursor(std::exchange(current_, std::nullopt).value());
}

void QueueScan::started(JobId job) {
    ++version_;
    Candidate candidate = take();
    if (job != candidate.rank.job) ++candidate.tasks_before;
    advance(candidate);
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
    advance(candidate);
}

void QueueScan::skip_job() {
    Candidate candidate = take();
    candidate.tasks_before = most_tasks;
    advance(candidate);
}

void QueueScan::skip_shape() {
    take();
    push_cursor(std::exchange(current_, std::nullopt).value());
}

void QueueScan::skip_subqueue() {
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
