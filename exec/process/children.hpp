// Starting rmgr's own background processes.
#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <span>
#include <string>
#include <vector>

#include "exec/system.hpp"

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
// Of a wait status.
int shell_code_of(int status);

// Returns them, for `sigwaitinfo`. One that is ignored, as under nohup, stays so; but not SIGCHLD.
sigset_t block_signals(std::initializer_list<int> signals);
// A session of its own, with /dev/null for its streams.
void detach_from_terminal();

std::vector<std::string> own_environment();
// Where it was started from, even if that has since been replaced.
std::string own_executable();
// The entries of CUDA_VISIBLE_DEVICES.
std::vector<std::string> visible_gpus();

// Raises to the hard limit each soft one that could break a daemon. Jobs get their submitter's.
void lift_soft_limits();

// The name that `ps` and `top` show, which after `spawn_self` would be `exe`.
void set_process_name(const char* name);

}  // namespace rmgr
