// From the words after `rmgr` to a subcommand, and from its failure to an exit code.
#pragma once

#include <span>
#include <string>

namespace rmgr::cli {

int command_line_main(std::span<const std::string> words);

// How many of the first words are `--instance WHICH`, which may stand before the subcommand.
std::size_t leading_options(std::span<const std::string> words);

}  // namespace rmgr::cli
