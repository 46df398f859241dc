#include "core/engine/replay.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "core/pool/matching.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// Shorter runs count as this long, so that the wait of a very short task does not dominate the
// mean.
constexpr Duration slowdown_bound = 10s;

class Replay {
public:
    Replay(const Workload& workload, const Policies& policies)
        : workload_(&workload),
          origin_(workload.jobs.empty() ? WallTime{} : workload.jobs.front().arrival),
          engine_(ClusterState{{origin_}, policies}) {
        engine_.disable_prefetch();  // A simulated launch costs nothing.
        for (NodeId id = 1; const NodeSpec& spec : workload.nodes) {
            engine_.describe_node(id, spec);
            engine_.read_gpus(id, emptied({spec}, false).readings);
            engine_.node_joined(id++, {}, true);
        }
        engine_.set_pool_counts(workload.counted);
        for (const Reservation& reservation : workload.reservations) engine_.reserve(reservation);
    }

    void run(const Observer& observer) {
        auto next = workload_->jobs.begin();
        const auto due = [&] {
            return next == workload_->jobs.end() ? std::nullopt
                                                 : std::optional<Duration>{next->arrival - origin_};
        };
        while (const auto time = next_time(due())) {
            now_ = *time;
            engine_.advance({origin_ + std::chrono::floor<WallTime::duration>(now_), now_});
            while (!ends_.empty() && ends_.begin()->first <= now_) end(ends_.begin()->second);
            for (; due() && *due() <= now_; ++next) submit(*next);
            engine_.schedule();
            engine_.take_orders();
            const std::vector<Transition> transitions = engine_.take_transitions();
            for (const Transition& transition : transitions) follow(transition);
            if (observer) observer(engine_, transitions);
        }
    }

    Metrics measure() {
        Metrics metrics{engine_.cluster().policies().scheduler.policy, std::ssize(waits_),
                        workload_->left_out};
        for (const TraceJob& job : workload_->jobs) metrics.dropped += std::ssize(job.run_times);
        metrics.dropped -= metrics.jobs;
        if (waits_.empty()) return metrics;
        std::ranges::sort(waits_);
        const auto count = static_cast<double>(waits_.size());
        const double total =
            std::transform_reduce(waits_.begin(), waits_.end(), 0.0, std::plus{}, seconds_in);
        metrics.mean_wait = std::chrono::round<Duration>(1s * total / count);
        metrics.median_wait = waits_[waits_.size() / 2];
        metrics.p95_wait = waits_[waits_.size() * 95 / 100];
        metrics.max_wait = waits_.back();
        metrics.mean_bounded_slowdown = slowdowns_ / count;
        metrics.makespan = last_end_;
        const auto cpus = static_cast<double>(engine_.cluster().pool().total_cpus());
        if (last_end_ > 0s) metrics.utilization = cpu_seconds_ / (cpus * seconds_in(last_end_));
        return metrics;
    }

private:
    struct Run {
        Duration length;
        Duration wait;
        Duration end;
    };

    [[nodiscard]] std::optional<Duration> next_time(std::optional<Duration> arrival) const {
        std::optional<Duration> next = sooner(arrival, engine_.next_pass());
        if (const auto date = sooner(engine_.cluster().next_begin(), engine_.next_date()))
            next = sooner(next, {*date - origin_});
        return ends_.empty() ? next : sooner(next, {ends_.begin()->first});
    }

    void submit(const TraceJob& job) {
        jobs_[job.id].first = &job;
        SchedulingSpec spec = job.spec;
        const auto& queues = engine_.cluster().policies().queues;
        if (const auto queue = queues.find(spec.owner.queue); queue != queues.end()) {
            auto& limit = spec.request.time_limit;
            limit = queue->second.time_for(limit);
            if (queue->second.max_time && limit > queue->second.max_time) return;
        }
        engine_.submit(job.id, std::move(spec), false);
        // A job that never starts would block all jobs that depend on it.
        if (engine_.cluster().jobs().at(job.id).is_parked()) engine_.cancel({job.id});
    }

    void end_at(const AttemptKey& key, Duration time) {
        Run& run = runs_.at(key);
        ends_.erase({run.end, key});
        ends_.emplace(run.end = time, key);
    }

    void follow(const Transition& transition) {
        const Event& event = transition.event;
        if (!transition.attempt) return;
        const AttemptKey& key = event.attempt.value();
        if (event.kind == EventKind::started) {
            auto& [job, ready_at] = jobs_.at(key.job);
            // Under --max-running a job is queued several times, and only the first time counts.
            if (!ready_at) ready_at = engine_.cluster().jobs().at(key.job).waiting_since();
            const Duration length =
                std::min(job->run_times.at(static_cast<std::size_t>(event.tasks.front() - 1)),
                         engine_.cluster().jobs().at(key.job).request().time_limit.value_or(
                             longest_duration));
            runs_[key] = {length, now_ - *ready_at};
            end_at(key, now_ + length);
        } else if (event.kind == EventKind::preempted && transition.attempt->paused) {
            ends_.erase({runs_.at(key).end, key});
        } else if (event.kind == EventKind::preempted) {
            end_at(key, now_);
        } else if (event.kind == EventKind::resumed) {
            end_at(key, now_ + runs_.at(key).length - transition.attempt->ran);
        }
    }

    void end(AttemptKey key) {
        const Run run = runs_.extract(key).mapped();
        ends_.erase({run.end, key});
        const Attempt& attempt = engine_.cluster().attempts().at(key);
        const Allocation allocation = attempt.allocation;
        if (attempt.preemption != Preemption::requeue) {
            waits_.push_back(run.wait);
            slowdowns_ += std::max(1.0, seconds_in(run.wait + run.length) /
                                            seconds_in(std::max(run.length, slowdown_bound)));
            for (const Share& share : allocation)
                cpu_seconds_ += static_cast<double>(share.cpus) * seconds_in(run.length);
            last_end_ = now_;
        }
        const Result result{.usage = {.run_time = engine_.cluster().time_run(key)}};
        for (const Share& share : allocation) engine_.attempt_ended(share.node, key, result);
    }

    const Workload* workload_;
    WallTime origin_;
    Engine engine_;
    Duration now_{};
    std::unordered_map<JobId, std::pair<const TraceJob*, std::optional<Duration>>> jobs_;
    std::map<AttemptKey, Run> runs_;
    std::set<std::pair<Duration, AttemptKey>> ends_;

    std::vector<Duration> waits_;
    double slowdowns_ = 0;
    double cpu_seconds_ = 0;
    Duration last_end_{};
};

}  // namespace

Metrics replay(const Workload& workload, const Policies& policies, const Observer& observer) {
    Replay replay{workload, policies};
    replay.run(observer);
    return replay.measure();
}

}  // namespace rmgr
