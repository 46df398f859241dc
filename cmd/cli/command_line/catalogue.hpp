// Which words are subcommands, and which options they have.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

// Null if this version has no such command.
const CommandEntry* find_command(std::string_view name);
// Throws a usage error instead, with a suggestion after a typo.
const CommandEntry& require_command(std::string_view name);
// The command that `word` is a typo of, or another tool's name for.
std::optional<std::string_view> intended_command(std::string_view word);

// Also true of the names kept for later versions, so that what `rm WORD` does never changes.
bool is_subcommand(std::string_view word);
// Whether it could be a slip for one.
bool resembles_subcommand(std::string_view word);

// In the order in which they first appear.
std::vector<std::string_view> command_groups();

// The command's own options, then those that every command has.
std::vector<Option> options_of(const Command& command);
// `-c, --cpus N`.
std::string option_label(const Option& option);

}  // namespace rmgr::cli
