#include "exec/job/peak_memory.hpp"

#include <unistd.h>

#include <algorithm>

#include "exec/process/processes.hpp"

namespace rmgr {
namespace {

// A smaller mapping is the program's own code, which the job does need.
constexpr Bytes min_mapped_data = 8 * mib;
// The kernel's counts of resident pages are not exact.
constexpr Bytes counting_error = mib;
constexpr std::size_t processes_for_each_sample = 32;

// NOLINTBEGIN(*-union-access): glibc's rusage
Bytes peak_resident(const rusage& used) {
    return used.ru_maxrss * kib;
}

Bytes faulted_in(const rusage& used) {
    return (used.ru_minflt + used.ru_majflt) * ::getpagesize();
}
// NOLINTEND(*-union-access)

Bytes own_peak_resident() {
    rusage own{};
    ::getrusage(RUSAGE_SELF, &own);
    return peak_resident(own);
}

}  // namespace

void PeakMemory::sample(const Cgroup& cgroup, const JobParent& parent) {
    if (const auto now = cgroup.memory()) {
        lower_bound_ = std::max(lower_bound_.value_or(0), now->anonymous + now->shared);
    }
    if (samples_to_skip_ > 0) {
        --samples_to_skip_;
    } else {
        sample_processes(parent.processes());
    }
}

void PeakMemory::sample_processes(std::span<const Process> processes) {
    samples_to_skip_ = processes.size() / processes_for_each_sample;
    Bytes mapped = mapped_;
    for (const Process& process : processes) {
        const Resident resident = resident_memory_of(process.pid);
        lower_bound_ = std::max(lower_bound_.value_or(0), resident.anonymous + resident.shared);
        mapped = std::max(mapped, resident.files);
    }
    mapped_growth_ = mapped - mapped_;
    mapped_ = mapped;
}

void PeakMemory::add_ended(const rusage& used) {
    if (peak_resident(used) > own_peak_resident() + counting_error) {
        resident_ = std::max(resident_, peak_resident(used));
    } else {
        // The reported size may be the executor's own, so page faults measure such a small process
        // instead.
        lower_bound_ =
            std::max(lower_bound_.value_or(0), std::min(peak_resident(used), faulted_in(used)));
    }
}

std::optional<Bytes> PeakMemory::value(const Cgroup& cgroup) const {
    if (resident_ == 0) return lower_bound_;
    Bytes corrected = resident_;
    // A mapping that was still being read will have grown since the last sample.
    if (mapped_ >= min_mapped_data) corrected -= mapped_ + 2 * mapped_growth_;
    // Files that somebody else had cached were never charged to the cgroup.
    corrected = std::min(corrected, cgroup.peak_charged().value_or(corrected));
    return std::max(lower_bound_.value_or(0), corrected);
}

}  // namespace rmgr
