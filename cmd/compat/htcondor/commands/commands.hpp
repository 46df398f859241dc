// The list of the HTCondor commands, and the definition of each one.
#pragma once

#include "cmd/cli/command.hpp"

namespace rmgr::compat {

cli::CommandGroup htcondor_commands();

cli::Command condor_submit_command();
cli::Command condor_q_command();
cli::Command condor_history_command();
cli::Command condor_rm_command();
cli::Command condor_hold_command();
cli::Command condor_release_command();
cli::Command condor_wait_command();
cli::Command condor_status_command();

}  // namespace rmgr::compat
