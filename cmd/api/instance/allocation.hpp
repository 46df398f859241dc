// What the job that this process runs in holds, whichever scheduler started it.
#pragma once

#include "core/messages/nests.hpp"

namespace rmgr {

enum class HostScheduler : std::uint8_t { none, rmgr, slurm, gridengine, htcondor };

// A job inherits its submitter's variables, so where several say that they have started us, the
// nearest of our ancestors decides.
HostScheduler find_host_scheduler();

// From the variables and files that the scheduler provides. This node is first. For a job of ours
// it is only this node: the broker knows the rest.
std::vector<NodeAllocation> nodes_allocated_by(HostScheduler scheduler);

// Slurm's `4(x2),8`. Throws.
std::vector<std::int64_t> read_slurm_counts(std::string_view text);

}  // namespace rmgr
