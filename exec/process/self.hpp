// What this process is, and how it sets itself up.
#pragma once

#include <csignal>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "exec/system/system.hpp"

namespace rmgr {

// Returns them, for `sigwaitinfo`. One that is ignored, as under nohup, stays so; but not SIGCHLD.
sigset_t block_signals(std::initializer_list<int> signals);

// Like `block_signals`, but returns a non-blocking signalfd for them. Throws.
UniqueFd open_signal_fd(std::initializer_list<int> signals);
// Returns the signal mask that it replaces.
sigset_t block_all_signals();
void unblock_all_signals();

// Takes over a descriptor that the parent passed to this role, and hides it from our own children.
// Throws if it is not open, which means that a user has started the role by hand.
UniqueFd inherit_descriptor(int fd);

// A session of its own, with /dev/null for its streams.
void detach_from_terminal();

std::vector<std::string> own_environment();

// Where it was started from, even if that has since been replaced.
std::string own_executable();

// The entries of CUDA_VISIBLE_DEVICES, as `only_gpus` takes them.
std::vector<std::string> visible_gpus();

// Raises to the hard limit each soft one that could break a daemon. Jobs get their submitter's.
void lift_soft_limits();

// The name that `ps` and `top` show, which after `spawn_self` would be `exe`.
void set_process_name(const char* name);

}  // namespace rmgr
