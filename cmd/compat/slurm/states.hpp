// Describes our jobs with Slurm's states and reasons.
#pragma once

#include "cmd/compat/common/entries.hpp"

namespace rmgr::compat::slurm {

// An ended job still appears in `squeue -t all` and `scontrol show job` for this long.
constexpr Duration least_job_age = std::chrono::minutes{5};

struct StateName {
    std::string_view brief;
    std::string_view full;
};
// Returns the short names that `PD`, `pending` or `all` stands for. Throws for an unknown word.
Words states_called(std::string_view word);
StateName state_of(const Entry& entry);
std::string reason_of(const Entry& entry);
// Returns the exit code and the signal, as in `7:0`.
std::string exit_code_of(const Entry& entry);
std::string dependencies_of(const Entry& entry);
std::int64_t cpus_of(const Entry& entry);
// Returns text such as `cpu=2,mem=4G,node=1`.
std::string resources_of(const Entry& entry);
std::string nodes_of(const Entry& entry);

}  // namespace rmgr::compat::slurm
