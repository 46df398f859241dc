#include "core/job/efficiency.hpp"

#include <algorithm>
#include <cmath>

namespace rmgr {
namespace {

double ratio(std::int64_t used, std::int64_t whole) {
    return static_cast<double>(used) / static_cast<double>(whole);
}

double rounded(double share) {
    return std::round(share * 1000) / 1000;
}

}  // namespace

Efficiency efficiency_of(const JobRecord& job) {
    const Duration run = job.usage.run_time.value_or(Duration::zero());
    const Duration each = run / std::max<std::int64_t>(job.tasks.succeeded + job.tasks.failed, 1);
    Efficiency efficiency;
    if (each < shortest_measured_run) return efficiency;

    const bool judged = each >= shortest_judged_run;
    // A job that was cut short, or is still running, might have needed more later.
    const bool complete = judged && job.state == JobState::succeeded;
    if (job.usage.cpu && job.limits.cpus > 0) {
        const double cpu =
            ratio(job.usage.cpu->count(), run.count()) / static_cast<double>(job.limits.cpus);
        efficiency.cpu = rounded(cpu);
        if (complete && cpu < far_less && job.limits.cpus > 1) {
            efficiency.flags.push_back(EfficiencyFlag::cpu_low);
        }
        if (judged && cpu > far_more) efficiency.flags.push_back(EfficiencyFlag::cpu_high);
    }
    if (job.usage.peak_memory && job.limits.memory) {
        const double memory = ratio(*job.usage.peak_memory, *job.limits.memory);
        efficiency.memory = rounded(memory);
        if (complete && memory < far_less && !job.request.memory_auto &&
            *job.limits.memory - *job.usage.peak_memory >= least_wasted_memory) {
            efficiency.flags.push_back(EfficiencyFlag::memory_low);
        }
        if (judged && memory > far_more && !job.request.memory_auto)
            efficiency.flags.push_back(EfficiencyFlag::memory_high);
    }
    return efficiency;
}

}  // namespace rmgr
