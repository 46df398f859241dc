// An instance's ended jobs and its nodes, as a workload to replay.
#pragma once

#include <optional>

#include "cmd/client/client.hpp"
#include "core/engine/replay.hpp"

namespace rmgr::cli {

// Of the jobs submitted since then, each task that ran, for as long as its last attempt did.
Workload read_history(Client& client, std::optional<WallTime> since);

}  // namespace rmgr::cli
