// Finds the limits of a job that its machines cannot enforce.
#pragma once

#include <string>
#include <vector>

#include "cmd/client/client.hpp"
#include "core/job/record.hpp"

namespace rmgr::cli {

// Returns a line for each such limit. In a pool there are none until the job has nodes.
std::vector<std::string> unenforced_limits(Client& client, const JobRecord& job);

}  // namespace rmgr::cli
