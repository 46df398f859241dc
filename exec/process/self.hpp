// Reads and sets the properties of this process: signals, descriptors, environment and name.
#pragma once

#include <csignal>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "exec/system/system.hpp"

namespace rmgr {

// Blocks the signals, and returns their set for `sigwaitinfo`. An ignored signal, as under nohup,
// stays ignored, except SIGCHLD.
sigset_t block_signals(std::initializer_list<int> signals);

// Like `block_signals`, but returns a non-blocking signalfd for them. Throws.
UniqueFd open_signal_fd(std::initializer_list<int> signals);
// Returns the signal mask that it replaces.
sigset_t block_all_signals();
void unblock_all_signals();

// Takes over a descriptor that the parent passed to this role, and hides it from our own children.
// Throws if it is not open, which means that a user has started the role by hand.
UniqueFd inherit_descriptor(int fd);

// Starts a new session, with /dev/null for the standard streams.
void detach_from_terminal();

std::vector<std::string> own_environment();

// Returns the path that this process was started from, even if that file was since replaced.
std::string own_executable();

// Returns the entries of CUDA_VISIBLE_DEVICES in the form that `only_gpus` takes.
std::vector<std::string> visible_gpus();

// Raises each soft limit that could break a daemon to its hard limit. Jobs still get their
// submitter's.
void lift_soft_limits();

// Sets the name that `ps` and `top` show, which after `spawn_self` would be `exe`.
void set_process_name(const char* name);

}  // namespace rmgr
