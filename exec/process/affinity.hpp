// Which CPUs and memory nodes a thread may use.
#pragma once

#include <sys/types.h>

#include <vector>

#include "core/base/range_set.hpp"

namespace rmgr {

// Where a job runs. An empty set is all that this process may use.
struct Placement {
    RangeSet cpus;
    RangeSet memory_nodes;
};

// A set as the kernel takes it. Using one does not allocate.
class KernelMask {
public:
    explicit KernelMask(const RangeSet& numbers);

    // Both are false on failure, with the cause in errno. Thread 0 is the caller.
    [[nodiscard]] bool set_as_affinity(pid_t thread = 0) const;
    [[nodiscard]] bool set_as_memory_nodes() const;
    [[nodiscard]] bool empty() const { return words_.empty(); }

private:
    std::vector<unsigned long> words_;
};

// Empty if the thread is gone.
RangeSet affinity_of(pid_t thread = 0);
// Takes every thread of a process that was kept to `from`, and keeps it to `to`. One that has
// chosen fewer CPUs for itself stays on those that it still may use.
void move_threads(pid_t process, const RangeSet& from, const RangeSet& to);

}  // namespace rmgr
