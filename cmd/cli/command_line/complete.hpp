// Answers the scripts in completions/, which know no command or option, at each press of Tab.
#pragma once

#include <span>
#include <string>

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

// Takes the words after `rmgr`, up to the one being typed. The first line printed is one of
//   words        each further line is a candidate, a tab, and its description
//   files, directories
//   program N    the last N words are another program's command line
//   foreign      the line has no command of rmgr
// In `--option=value`, the answer is for the value alone.
int complete_main(const CommandTable& table, std::span<const std::string> words);

}  // namespace rmgr::cli
