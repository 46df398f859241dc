#pragma once

#include <string>
#include <vector>

#include "cmd/client/client.hpp"
#include "core/job/record.hpp"

namespace rmgr::cli {

// A line for each limit of the job that will not hold. None in a pool: a broker's status tells only
// of its own machine, and the job may run on another.
std::vector<std::string> unenforced_limits(Client& client, const JobRecord& job);

}  // namespace rmgr::cli
