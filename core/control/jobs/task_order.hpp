// A job of a stream or of the protocol cannot be put into its parents' order, so it must be in it.
#pragma once

#include <string>

#include "core/control/context/state.hpp"
#include "core/job/job.hpp"

namespace rmgr::control {

// Throws if --after-each would pair tasks that have different values. Looks only at the first
// tasks, and at the jobs of `user`.
void check_task_order(const JobSpec& spec, const std::string& user, State& state);

}  // namespace rmgr::control
