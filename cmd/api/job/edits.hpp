// Turns the options of `edit` and `retry` into a JobEdit.
#pragma once

#include "cmd/api/options/arguments.hpp"
#include "core/job/job.hpp"

namespace rmgr {

// The operands, if there are any, become the new command.
JobEdit amendment_of(Arguments changes);

}  // namespace rmgr
