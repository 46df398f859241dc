// Looks up the command that a word names, or that the user probably meant.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

// Returns null if there is no such command.
const CommandEntry* find_command(const CommandTable& table, std::string_view name);
// Throws a usage error if there is no such command, with a suggestion after a typo.
const CommandEntry& require_command(const CommandTable& table, std::string_view name);
// Returns the command that `word` is a typo of, or another tool's name for.
std::optional<std::string_view> intended_command(const CommandTable& table, std::string_view word);

// The names of all commands, and those reserved for later versions. The reserved names make sure
// that what `rm WORD` does never changes.
std::vector<std::string_view> command_words(const CommandTable& table);

}  // namespace rmgr::cli
