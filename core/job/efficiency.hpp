// Measures how well a job's request matched what the job used.
#pragma once

#include "core/job/record.hpp"

namespace rmgr {

// In a shorter run, start-up dominates the figures.
constexpr Duration shortest_measured_run = std::chrono::seconds{1};
constexpr Duration shortest_judged_run = std::chrono::seconds{5};
constexpr double far_less = 1.0 / 3;
constexpr double far_more = 1.5;
constexpr Bytes least_wasted_memory = 256 * mib;

// An array is judged by its average task and its largest peak.
Efficiency efficiency_of(const JobRecord& job);

}  // namespace rmgr
