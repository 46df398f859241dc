// The processes that work for a job as its user, on one side of a line or the other. Each finds
// its instance and its attempt in the variables that jobs get. None is for users.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rmgr {

// On the machine that the user's jobs were submitted from: writes their logs, and reads and writes
// the files that they send and fetch. It leaves when it has been idle for a while.
int transfer_agent_main(std::span<const std::string> arguments);

// Given only a scratch directory, it makes and fills that. Given paths in it too, it takes them
// back.
int stager_main(std::span<const std::string> arguments);

// The job on each of its nodes but the first, until it is ended: starts ranks for `rmgr launch`.
int rank_server_main(std::span<const std::string> arguments);

}  // namespace rmgr
