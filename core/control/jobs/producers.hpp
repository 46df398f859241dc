// Tells whether a job's script is still to be written by a job that it waits for. A copy made now
// would be the stale text of an earlier run.
#pragma once

#include <optional>
#include <string>

#include "core/control/context/state.hpp"
#include "core/launch/script.hpp"

namespace rmgr::control {

// Returns the first unfinished parent of the same user that may write the script's file. A parent
// that runs the same file does not count.
std::optional<JobId> producer_of(const ScriptCopy& script, const JobSpec& spec, State& state,
                                 const std::string& user);

}  // namespace rmgr::control
