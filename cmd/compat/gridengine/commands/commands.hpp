// The list of the Grid Engine commands, and the definition of each one.
#pragma once

#include "cmd/cli/command.hpp"

namespace rmgr::compat {

cli::CommandGroup gridengine_commands();

cli::Command qsub_command();
cli::Command qstat_command();
cli::Command qdel_command();
cli::Command qacct_command();
cli::Command qhold_command();
cli::Command qrls_command();

}  // namespace rmgr::compat
