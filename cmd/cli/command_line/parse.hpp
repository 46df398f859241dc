// Parses a command's words with CLI11. Values stay text here, because #RM lines, --stream and the
// public protocol share the functions that convert them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

struct ParsedLine {
    // The subcommand that the words name, or else the default one, or else the command itself.
    const Command* selected = nullptr;
    bool names_subcommand = false;
    Arguments arguments;
    bool lacks_last_value = false;  // The last word is an option that still needs its value.
};

// Throws a usage error, with a suggestion after a typo. `name` is the command's, for messages.
ParsedLine parse_line(std::string_view name, const Command& command,
                      std::span<const std::string> words);
// Parses a line that the user is still typing, and so ignores mistakes.
ParsedLine parse_partial_line(const Command& command, std::span<const std::string> words);

// The options that `selected` accepts: its own, those of `command`, and --instance and --help.
std::vector<Option> options_of(const Command& command, const Command& selected);

// `rmgr` itself, whose operands are a command and that command's words.
Command top_level_command();

}  // namespace rmgr::cli
