// When the leader of a session exits, the kernel hangs up on the terminal's foreground processes.
// That would kill what a job's command leaves behind, before rmgr could wait for it. So a job with
// a terminal is not the leader of its session. A small process of ours is, as a shell would be.
#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <string_view>

namespace rmgr {

// For a new session leader that has its terminal as standard input. It makes a sibling, in the
// terminal's foreground, and notes its id in `job`. The call returns in that sibling, with all
// signals blocked, while the caller becomes the role below. False on failure. It does not allocate.
bool fork_from_terminal_leader(pid_t& job);

int terminal_leader_main(std::span<const std::string> arguments);

}  // namespace rmgr
