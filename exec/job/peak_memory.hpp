// Estimates the most memory that a job has needed, without the file cache that the kernel can
// reclaim.
//
// Linux keeps no such figure. Samples of anonymous and shared memory miss the peaks between them. A
// process's peak resident size misses nothing, but includes its mapped files and the size of the
// executor that it was cloned from. The estimate is the larger of the samples and the corrected
// resident size.
#pragma once

#include <sys/resource.h>

#include <cstddef>
#include <optional>

#include "exec/cgroup/cgroup.hpp"
#include "exec/job/parent.hpp"

namespace rmgr {

class PeakMemory {
public:
    void sample(const Cgroup& cgroup, const JobParent& parent);
    // Call this for each reaped process. Its figures include the children that it waited for.
    void add_ended(const rusage& used);
    [[nodiscard]] std::optional<Bytes> value(const Cgroup& cgroup) const;

private:
    void sample_processes(std::span<const Process> processes);

    std::optional<Bytes> lower_bound_;
    Bytes resident_ = 0;       // the largest process's peak
    Bytes mapped_ = 0;         // the most mapped file data seen in one process
    Bytes mapped_growth_ = 0;  // between the last two samples
    std::size_t samples_to_skip_ = 0;
};

}  // namespace rmgr
