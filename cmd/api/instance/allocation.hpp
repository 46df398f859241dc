// Finds out which scheduler's job this process runs in, and which resources that job holds.
#pragma once

#include "core/messages/nested.hpp"

namespace rmgr {

enum class HostScheduler : std::uint8_t { none, rmgr, slurm, gridengine, htcondor };

// A job inherits its submitter's variables, so those of several schedulers may be set. The nearest
// ancestor process that belongs to a scheduler decides.
HostScheduler find_host_scheduler();

// Reads the allocation from the scheduler's variables and files, with this node first. For an rmgr
// job it returns only this node, because only the broker knows the others.
std::vector<NodeAllocation> nodes_allocated_by(HostScheduler scheduler);

// Expands Slurm's CPU counts, such as `4(x2),8`. Throws.
std::vector<std::int64_t> read_slurm_counts(std::string_view text);

}  // namespace rmgr
