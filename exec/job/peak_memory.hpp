// The most memory that a job has needed, without the file cache that the kernel can take back.
//
// Linux keeps no such figure. Samples of anonymous and shared memory miss what lies between them.
// A process's peak resident size misses nothing, but includes the files that it has mapped, and the
// size of the executor that it was cloned from. The peak is the larger of the samples and of that
// size once corrected.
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
    // For each process that is reaped, whose figures cover the children that it waited for.
    void add_ended(const rusage& used);
    [[nodiscard]] std::optional<Bytes> value(const Cgroup& cgroup) const;

private:
    void sample_processes(std::span<const Process> processes);

    std::optional<Bytes> lower_bound_;
    Bytes resident_ = 0;       // the largest process's peak
    Bytes mapped_ = 0;         // the most that one process was seen to have of files
    Bytes mapped_growth_ = 0;  // between the last two looks
    std::size_t samples_to_skip_ = 0;
};

}  // namespace rmgr
