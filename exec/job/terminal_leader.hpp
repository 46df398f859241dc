// When the leader of a session exits, the kernel hangs up on the terminal's foreground processes.
// That would kill what a job's command leaves behind, before rmgr could wait for it. So a small
// process of ours, the terminal leader, leads the session of a job with a terminal, as a shell
// would.
#pragma once

#include <sys/types.h>

#include <span>
#include <string>

namespace rmgr {

// The caller must be a new session leader with its terminal as standard input. This forks a sibling
// in the terminal's foreground, and stores its pid in `job`. The call returns in that sibling, with
// all signals blocked, while the caller becomes the terminal leader. Returns false on failure. It
// does not allocate.
bool fork_from_terminal_leader(pid_t& job);

int terminal_leader_main(std::span<const std::string> arguments);

}  // namespace rmgr
