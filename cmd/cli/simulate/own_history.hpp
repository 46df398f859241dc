// Reads an instance's ended jobs and its nodes as a workload to replay.
#pragma once

#include <optional>

#include "cmd/client/client.hpp"
#include "core/engine/replay.hpp"

namespace rmgr::cli {

// Includes each task that ran, of the jobs submitted after `since`. A task runs for as long as its
// last attempt did.
Workload read_history(Client& client, std::optional<WallTime> since);

}  // namespace rmgr::cli
