#include "cmd/compat/commands.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cmd/compat/complaint.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr::compat {
namespace {

// The clients of other systems expect the command's own name in a message, and the exit code 1.
int report_as_foreign(std::string_view name, const std::exception& failure) {
    const auto* complaint = dynamic_cast<const Complaint*>(&failure);
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (complaint == nullptr && error == nullptr) return report_failure(failure);
    const std::string text = complaint != nullptr ? failure.what() : "error: " + error->line();
    write_all(STDERR_FILENO, fmt::format("{}: {}\n", name, printable(text)));
    return complaint != nullptr ? complaint->code : exit_refused;
}

}  // namespace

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

cli::CommandGroup gridengine_commands() {
    return {"Grid Engine",
            {{"qsub", "Queue a script", qsub_command},
             {"qstat", "List jobs", qstat_command},
             {"qdel", "Cancel jobs", qdel_command},
             {"qacct", "Describe ended jobs", qacct_command},
             {"qhold", "Hold jobs", qhold_command},
             {"qrls", "Release jobs", qrls_command}},
            "gridengine"};
}

cli::CommandGroup htcondor_commands() {
    return {"HTCondor",
            {{"condor_submit", "Queue the jobs of a submit file", condor_submit_command},
             {"condor_q", "List unfinished jobs", condor_q_command},
             {"condor_history", "List ended jobs", condor_history_command},
             {"condor_rm", "Cancel jobs", condor_rm_command},
             {"condor_hold", "Hold jobs", condor_hold_command},
             {"condor_release", "Release jobs", condor_release_command},
             {"condor_wait", "Wait for the jobs of an event log", condor_wait_command},
             {"condor_status", "List machines and schedulers", condor_status_command}},
            "htcondor"};
}

cli::Command foreign_command(std::string_view operands, std::string_view description,
                             cli::Example example, int (*run)(const Arguments&)) {
    return {.operands = operands,
            .description = description,
            .examples = {example},
            .offer = Offer::file,
            .run = run,
            .on_failure = report_as_foreign,
            .is_foreign = true};
}

}  // namespace rmgr::compat
