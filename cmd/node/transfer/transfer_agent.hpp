// A transfer agent reads and writes a job's files as the job's owner, so that neither the broker
// nor a worker has to open them. One runs at each end of a transfer:
//
// - On the machine that the job was submitted from, it is a system task. It writes and reads logs,
//   serves --send and --fetch, and exits when it has been idle for a while.
// - On the job's node, the executor runs it before and after the job (staging.hpp).
#pragma once

#include <span>
#include <string>

namespace rmgr {

int transfer_agent_main(std::span<const std::string> arguments);

}  // namespace rmgr
