#pragma once

#include "cmd/api/options/arguments.hpp"
#include "core/job/job.hpp"

namespace rmgr {

// From the options of `edit`, and its operands as the new command.
JobEdit amendment_of(Arguments changes);

}  // namespace rmgr
