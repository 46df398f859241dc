// Reads the script that a command names, as the user who submits it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cmd/client/client.hpp"
#include "core/launch/script.hpp"
#include "core/messages/jobs.hpp"

namespace rmgr::cli {

// The result is not set if the job names no script that can be copied. The job then reads its
// program when it starts. `environment` gives the PATH.
std::optional<ScriptCopy> copy_script(const JobSpec& job,
                                      const std::vector<std::string>& environment);

// Adds to a `retry` the present text of the script of each job that it may concern.
void add_current_scripts(Client& client, message::Change& request);

}  // namespace rmgr::cli
