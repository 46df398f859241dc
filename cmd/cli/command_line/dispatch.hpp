// From the words after `rmgr` to a subcommand, and from its failure to an exit code.
#pragma once

#include <exception>
#include <span>
#include <string>

namespace rmgr::cli {

int command_line_main(std::span<const std::string> words);

// How many of the first words are `--instance WHICH`, which may stand before the subcommand.
std::size_t leading_options(std::span<const std::string> words);

// Prints one line, and returns the exit code for that kind of failure.
int report_failure(const std::exception& failure);

}  // namespace rmgr::cli
