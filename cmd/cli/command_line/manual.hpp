// Writes the man pages. The build runs this, so the pages always match --help.
#pragma once

#include <span>
#include <string>

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

// Writes rmgr.1 and every rmgr-COMMAND.1 into the folder that the one argument names.
int manual_main(const CommandTable& table, std::span<const std::string> arguments);

}  // namespace rmgr::cli
