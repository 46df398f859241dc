// Runs a workload through the engine, with jobs that take known times.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/engine/engine.hpp"

namespace rmgr {

struct TraceJob {
    JobId id = 0;  // It must be higher than the ids of its parents.
    WallTime arrival;
    SchedulingSpec spec;
    std::vector<Duration> run_times;  // Each task has one.
};

struct Workload {
    std::vector<NodeSpec> nodes;
    Counts counted;
    std::vector<Reservation> reservations;
    std::vector<TraceJob> jobs;  // They are sorted by arrival.
    std::int64_t left_out = 0;   // This many jobs of the history never ran.
};

// The metrics are over tasks. A task's wait lasts from when its job needs only resources until its
// last start. The names here are the public JSON of `simulate`.
struct Metrics {
    Policy policy = Policy::easy;
    std::int64_t jobs = 0;
    std::int64_t dropped = 0;  // These never ran, or could never start on these nodes.
    Duration mean_wait{};
    Duration median_wait{};
    Duration p95_wait{};
    Duration max_wait{};
    double mean_bounded_slowdown = 0;
    double utilization = 0;
    Duration makespan{};

    static void fields(auto& self, auto& visit) {
        visit("policy", self.policy);
        visit("jobs", self.jobs);
        visit("dropped", self.dropped);
        visit("mean_wait_s", self.mean_wait);
        visit("median_wait_s", self.median_wait);
        visit("p95_wait_s", self.p95_wait);
        visit("max_wait_s", self.max_wait);
        visit("mean_bounded_slowdown", self.mean_bounded_slowdown);
        visit("utilization", self.utilization);
        visit("makespan_s", self.makespan);
    }
};

// An observer is called after each pass, with the transitions since the previous pass.
using Observer = std::function<void(const Engine&, const std::vector<Transition>&)>;

// A run ends at its time limit at the latest. At equal times, ends are handled before arrivals.
Metrics replay(const Workload& workload, const Policies& policies, const Observer& observer = {});

}  // namespace rmgr
