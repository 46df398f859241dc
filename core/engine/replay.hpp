// Runs a workload through the engine, with jobs that take known times.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/engine/engine.hpp"

namespace rmgr {

struct TraceJob {
    JobId id = 0;  // above those of its parents
    WallTime arrival;
    SchedulingSpec plan;
    std::vector<Duration> run_times;  // one for each task
};

struct Workload {
    std::vector<NodeSpec> nodes;
    Counts counted;
    std::vector<Reservation> reservations;
    std::vector<TraceJob> jobs;  // by arrival
    std::int64_t left_out = 0;   // that never ran
};

// Over tasks. A task waits from when nothing but resources holds its job back, until its last
// start. These names are the public JSON of `simulate`.
struct Metrics {
    Policy policy = Policy::easy;
    std::int64_t jobs = 0;
    std::int64_t dropped = 0;  // that never ran, or could never start here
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

// Called after each pass, with all that has happened since the one before.
using Observer = std::function<void(const Engine&, const std::vector<Transition>&)>;

// A run is cut at its time limit. At one instant, ends come before arrivals.
Metrics replay(const Workload& workload, const Policies& policies, const Observer& observer = {});

}  // namespace rmgr
