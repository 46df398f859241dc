// The two ways in which rmgr stands in for the system's rm.
#pragma once

#include <span>
#include <string>

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

// Found on PATH as `rm`: runs our subcommand, refuses, or becomes the system's rm.
int stand_in_main(const CommandTable& table, std::span<const std::string> words);

// Asked by the function of `shell-init`, which knows the user's alias and so does the rest itself.
// The arguments are the command line that deletes, then the words that were typed. The codes are
// ones that no crash gives, and no job runs here whose code could be taken for them.
constexpr int exit_guard_ours = 10;
constexpr int exit_guard_deletion = 11;
int guard_main(const CommandTable& table, std::span<const std::string> arguments);

}  // namespace rmgr::cli
