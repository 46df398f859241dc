// Starts processes other than jobs, and waits for them.
#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "exec/system/system.hpp"

namespace rmgr {

struct Child {
    pid_t pid = 0;
    UniqueFd pidfd;  // readable once the child has ended
};

// Starts this executable, even if it was replaced on disk, as `rmgr ARGUMENTS…`: in a new session,
// in `/`, with every signal at its default and unblocked. `descriptors[i]` becomes descriptor i,
// where -1 stands for /dev/null; all others are closed. The caller reaps the child. Throws.
Child spawn_self(const std::vector<std::string>& arguments, std::span<const int> descriptors);

// Runs a program from PATH to its end, with our own streams, and returns its exit code. Throws.
int run_program(const std::vector<std::string>& command);

// Starts a program from PATH with these streams, and with no signal blocked. Throws.
Child spawn_program(const std::vector<std::string>& command,
                    const std::vector<std::string>& environment, const std::array<int, 3>& streams,
                    bool own_session = false);
// Converts a wait status to the exit code that a shell would report.
int shell_code_of(int status);

// Runs `action` in a new process that has none of our descriptors except the standard streams and
// `kept`.
pid_t in_child(const std::function<void()>& action, int kept = -1);

struct ConnectedChild {
    pid_t pid = 0;
    UniqueFd socket;
};
// Like `in_child`, but `action` gets one end of a new socket pair and the caller gets the other.
ConnectedChild in_connected_child(const std::function<void(int socket)>& action,
                                  int type = SOCK_STREAM);

// Returns the child's wait status, and reaps any other children meanwhile. `signals` must come from
// `block_signals` and include SIGCHLD. Each other signal that arrives goes to `on_signal`.
int await_child(pid_t child, const sigset_t& signals,
                const std::function<void(const siginfo_t&)>& on_signal);

}  // namespace rmgr
