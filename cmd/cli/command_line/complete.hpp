// The scripts in completions/ know no command or option. They ask here, at each press of Tab.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rmgr::cli {

// Takes the words after `rmgr`, up to the one being typed. The first line printed is one of
//   words        each further line is a candidate, a tab, and its description
//   files, directories
//   program N    the last N words are another program's command line
//   foreign      the line has no subcommand
// In `--option=value`, the answer is for the value alone.
int complete_main(std::span<const std::string> words);

}  // namespace rmgr::cli
