// The rank server is the process of a multi-node job on each of its nodes but the first. It starts
// a step host for each `rmgr launch`, and runs until the job is ended.
#pragma once

#include <span>
#include <string>

namespace rmgr {

int rank_server_main(std::span<const std::string> arguments);

}  // namespace rmgr
