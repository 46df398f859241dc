// Runs the command that the words after `rmgr` name.
#pragma once

#include <span>
#include <string>

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

int command_line_main(const CommandTable& table, std::span<const std::string> words);

}  // namespace rmgr::cli
