// Starting rmgr's own background processes.
#pragma once

#include <sys/types.h>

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

// Raises to the hard limit each soft one that could break a daemon. Jobs get their submitter's.
void lift_soft_limits();

// The name that `ps` and `top` show, which after `spawn_self` would be `exe`.
void set_process_name(const char* name);

}  // namespace rmgr
