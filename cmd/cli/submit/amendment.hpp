#pragma once

#include "cmd/cli/command.hpp"
#include "core/job/job.hpp"

namespace rmgr::cli {

// From the options of `edit`, and its operands as the new command.
JobEdit amendment_of(Arguments changes);

}  // namespace rmgr::cli
