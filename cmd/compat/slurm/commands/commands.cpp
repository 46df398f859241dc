#include "cmd/compat/slurm/commands/commands.hpp"

namespace rmgr::compat {

cli::CommandGroup slurm_commands() {
    return {"Slurm",
            {{"sbatch", "Queue a script", sbatch_command},
             {"srun", "Run tasks, in this job or in a new one", srun_command},
             {"squeue", "List jobs", squeue_command},
             {"scancel", "Cancel or signal jobs", scancel_command},
             {"sacct", "List jobs with their results", sacct_command},
             {"sinfo", "List partitions and nodes", sinfo_command},
             {"scontrol", "Show, hold, release or requeue jobs", scontrol_command},
             {"sacctmgr", "List accounts", sacctmgr_command}},
            "slurm"};
}

}  // namespace rmgr::compat
