#pragma once

#include <string>
#include <vector>

#include "cmd/client/client.hpp"
#include "core/job/record.hpp"

namespace rmgr::cli {

// A line for each limit of the job that will not hold. In a pool, none until it has machines.
std::vector<std::string> unenforced_limits(Client& client, const JobRecord& job);

}  // namespace rmgr::cli
