// The definition of each command of another system. `all_commands` lists them with their names.
#pragma once

#include "cmd/cli/command.hpp"

namespace rmgr::compat {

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

inline cli::Command foreign_command(std::string_view operands, std::string_view description,
                                    cli::Example example, int (*run)(const Arguments&)) {
    return {.operands = operands,
            .description = description,
            .examples = {example},
            .offer = Offer::file,
            .run = run,
            .is_foreign = true};
}

}  // namespace rmgr::compat
