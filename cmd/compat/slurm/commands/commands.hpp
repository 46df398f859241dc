// The list of the Slurm commands, and the definition of each one.
#pragma once

#include "cmd/cli/command.hpp"

namespace rmgr::compat {

cli::CommandGroup slurm_commands();

cli::Command sbatch_command();
cli::Command srun_command();
cli::Command squeue_command();
cli::Command scancel_command();
cli::Command sacct_command();
cli::Command sinfo_command();
cli::Command scontrol_command();
cli::Command sacctmgr_command();

}  // namespace rmgr::compat
