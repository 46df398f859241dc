// A worker of the first release ignores the parts of a launch that were added since. Where that
// would change the job's result, the broker puts the same work into the command.
#pragma once

#include "core/launch/launch.hpp"
#include "core/launch/script.hpp"

namespace rmgr::control {

// If the script needs the script runner, which such a worker lacks, the command must still be the
// user's own. The job then runs the file, or fails if the file has changed.
void adapt_to_older_worker(Launch& launch, const ScriptInvocation* script);

}  // namespace rmgr::control
