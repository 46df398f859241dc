// The content of a page of help, which help.cpp formats for a terminal and manual.cpp for roff.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

constexpr std::string_view tagline = "queue jobs, and run them when resources are free";

struct HelpItem {
    std::string label;
    std::string text;
};

struct HelpList {
    std::string title;
    std::vector<HelpItem> items;
};

// Returns what follows the command's name in its usage line.
std::string synopsis(const Command& command);
// Splits a description at blank lines. A paragraph that starts with a space is already laid out.
std::vector<std::string_view> paragraphs(std::string_view description);
// Returns the lists of the command's subcommands and options.
std::vector<HelpList> help_lists(const Command& command);

}  // namespace rmgr::cli
