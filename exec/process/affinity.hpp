// Reads and sets which CPUs and memory nodes a thread may use.
#pragma once

#include <sys/types.h>

#include <vector>

#include "core/base/range_set.hpp"

namespace rmgr {

// A Placement says where a job runs. An empty set means all that this process may use.
struct Placement {
    RangeSet cpus;
    RangeSet memory_nodes;
};

// This is a set in the form that the kernel takes. Applying it does not allocate.
class KernelMask {
public:
    explicit KernelMask(const RangeSet& numbers);

    // Both return false on failure, with the cause in errno. Thread 0 is the caller.
    [[nodiscard]] bool set_as_affinity(pid_t thread = 0) const;
    [[nodiscard]] bool set_as_memory_nodes() const;
    [[nodiscard]] bool empty() const { return words_.empty(); }

private:
    std::vector<unsigned long> words_;
};

// Returns an empty set if the thread is gone.
RangeSet affinity_of(pid_t thread = 0);
// Moves every thread of a process from the CPUs `from` to the CPUs `to`. A thread that has chosen
// fewer CPUs for itself keeps those of them that are in `to`.
void move_threads(pid_t process, const RangeSet& from, const RangeSet& to);

}  // namespace rmgr
