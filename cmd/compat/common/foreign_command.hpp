// What the definitions of all commands of other systems have in common.
#pragma once

#include "cmd/cli/command.hpp"

namespace rmgr::compat {

// Such a command parses its own options, and reports errors in the other system's way.
cli::Command foreign_command(std::string_view operands, std::string_view description,
                             cli::Example example, int (*run)(const Arguments&));

}  // namespace rmgr::compat
