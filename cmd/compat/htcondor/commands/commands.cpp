#include "cmd/compat/htcondor/commands/commands.hpp"

namespace rmgr::compat {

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

}  // namespace rmgr::compat
