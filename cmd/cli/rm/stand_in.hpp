// The two ways in which rmgr is called as `rm`: through PATH, and through a shell function.
#pragma once

#include <span>
#include <string>

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

// Runs when rmgr is found on PATH as `rm`. It runs an rmgr command, refuses the line, or executes
// the system's rm.
int stand_in_main(const CommandTable& table, std::span<const std::string> words);

// Classifies a line for the shell function of `shell-init`, which knows the user's alias and so
// runs the line itself. The arguments are the command that deletes, and then the typed words. No
// crash gives these exit codes, and no job runs here whose code could be mistaken for them.
constexpr int exit_guard_ours = 10;
constexpr int exit_guard_deletion = 11;
int guard_main(const CommandTable& table, std::span<const std::string> arguments);

}  // namespace rmgr::cli
