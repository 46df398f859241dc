// The `help` command, and the text of --help.
#pragma once

#include <string>
#include <vector>

#include "cmd/cli/command.hpp"
#include "cmd/cli/command_line/pages.hpp"

namespace rmgr::cli {

// The overview fits a screen of 24 lines and 80 columns, together with the next prompt. It explains
// the commands of the table's first group, and only names the others.
std::string overview_help(const CommandTable& table);
std::string command_help(const CommandEntry& entry);
// Returns the words, other than commands, that `rmgr help` accepts.
std::vector<HelpItem> help_words(const CommandTable& table);

Command help_command(const CommandTable& table);

}  // namespace rmgr::cli
