// Checks that a job's tasks are in the same order as those of the jobs that it follows. A job from
// a stream or from the protocol cannot be sorted into that order.
#pragma once

#include <string>

#include "core/control/context/state.hpp"
#include "core/job/job.hpp"

namespace rmgr::control {

// Throws if --after-each would pair tasks that have different values. Only the first tasks, and
// only the jobs of `user`, are compared.
void check_task_order(const JobSpec& spec, const std::string& user, State& state);

}  // namespace rmgr::control
