// Our jobs under Slurm's states and reasons.
#pragma once

#include "cmd/compat/entries.hpp"

namespace rmgr::compat::slurm {

// How long a job that has ended still shows in `squeue -t all` and `scontrol show job`.
constexpr Duration least_job_age = std::chrono::minutes{5};

struct StateName {
    std::string_view brief;
    std::string_view full;
};
// The brief names that `PD`, `pending` or `all` stands for. Throws for any other word.
Words states_called(std::string_view word);
StateName state_of(const Entry& entry);
std::string reason_of(const Entry& entry);
// `7:0`.
std::string exit_code_of(const Entry& entry);
std::string dependencies_of(const Entry& entry);
std::int64_t cpus_of(const Entry& entry);
// `cpu=2,mem=4G,node=1`.
std::string resources_of(const Entry& entry);
std::string nodes_of(const Entry& entry);

}  // namespace rmgr::compat::slurm
