#include "cmd/compat/gridengine/commands/commands.hpp"

namespace rmgr::compat {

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

}  // namespace rmgr::compat
