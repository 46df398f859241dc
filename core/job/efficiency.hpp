// How well a job's request matched what it used.
#pragma once

#include "core/job/record.hpp"

namespace rmgr {

// Start-up drowns the figures of a shorter run.
constexpr Duration shortest_measured_run = std::chrono::seconds{1};
constexpr Duration shortest_judged_run = std::chrono::seconds{5};
constexpr double far_less = 1.0 / 3;
constexpr double far_more = 1.5;
constexpr Bytes least_wasted_memory = 256 * mib;

// From the record's usage and limits. An array is judged by its average task and its largest peak.
Efficiency efficiency_of(const JobRecord& job);

}  // namespace rmgr
