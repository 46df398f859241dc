#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

constexpr std::string_view tagline = "queue jobs and run them within this machine's resources";

std::string overall_help();
std::string command_help(const CommandEntry& entry);

// What follows the command's name in its usage line.
std::string synopsis(const Command& command);
// A description's paragraphs. One that starts with a space is laid out already.
std::vector<std::string_view> paragraphs(std::string_view description);
std::vector<Example> first_examples();

}  // namespace rmgr::cli
