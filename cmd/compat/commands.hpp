// The commands of other systems: a list for each system, and the definition of each command.
#pragma once

#include "cmd/cli/command.hpp"

namespace rmgr::compat {

cli::CommandGroup slurm_commands();
cli::CommandGroup gridengine_commands();
cli::CommandGroup htcondor_commands();

cli::Command sbatch_command();
cli::Command srun_command();
cli::Command squeue_command();
cli::Command scancel_command();
cli::Command sacct_command();
cli::Command sinfo_command();
cli::Command scontrol_command();
cli::Command sacctmgr_command();

cli::Command qsub_command();
cli::Command qstat_command();
cli::Command qdel_command();
cli::Command qacct_command();
cli::Command qhold_command();
cli::Command qrls_command();

cli::Command condor_submit_command();
cli::Command condor_q_command();
cli::Command condor_history_command();
cli::Command condor_rm_command();
cli::Command condor_hold_command();
cli::Command condor_release_command();
cli::Command condor_wait_command();
cli::Command condor_status_command();

cli::Command foreign_command(std::string_view operands, std::string_view description,
                             cli::Example example, int (*run)(const Arguments&));

}  // namespace rmgr::compat
