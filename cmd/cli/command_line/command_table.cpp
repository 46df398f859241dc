#include "cmd/cli/command_line/command_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/names.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

using Synonym = std::pair<std::string_view, std::string_view>;

constexpr auto reserved_names = name_list("salloc", "qalter", "qrsh");

// People who come from other tools try these words first.
constexpr auto synonyms = std::to_array<Synonym>({
    {"add", "submit"},
    {"exec", "run"},
    {"jobs", "queue"},
    {"kill", "cancel"},
    {"list", "queue"},
    {"ls", "queue"},
    {"ps", "queue"},
    {"tail", "logs"},
});

// These words stand for a command together with a subcommand or an option.
constexpr auto longer_synonyms = std::to_array<Synonym>({
    {"attach", "logs -f"},
    {"drain", "resource drain"},
    {"follow", "logs -f"},
    {"gpus", "resource list"},
    {"node", "resource list"},
    {"nodes", "resource list"},
    {"reserve", "resource reserve"},
    {"resources", "resource list"},
    {"tree", "resource tree"},
    {"undrain", "resource undrain"},
    {"unreserve", "resource unreserve"},
    {"version", "--version"},
});

std::optional<std::string_view> meaning_in(std::span<const Synonym> list, std::string_view word) {
    const auto found = std::ranges::find(list, word, &Synonym::first);
    return found == list.end() ? std::nullopt : std::optional{found->second};
}

std::vector<std::string_view> command_names(const CommandTable& table) {
    std::vector<std::string_view> names;
    for (const CommandGroup& group : table) {
        for (const CommandEntry& entry : group.commands) names.push_back(entry.name);
    }
    return names;
}

}  // namespace

const CommandEntry* find_command(const CommandTable& table, std::string_view name) {
    for (const CommandGroup& group : table) {
        const auto found = std::ranges::find(group.commands, name, &CommandEntry::name);
        if (found != group.commands.end()) return &*found;
    }
    return nullptr;
}

const CommandEntry& require_command(const CommandTable& table, std::string_view name) {
    if (const CommandEntry* entry = find_command(table, name)) return *entry;
    std::string hint = "'rmgr help' lists the commands";
    if (std::ranges::count(reserved_names, name) > 0) {
        throw Error{ErrorKind::usage,
                    fmt::format("this version has no {} command", in_quotes(name)), hint};
    }
    if (const auto line = meaning_in(longer_synonyms, name)) {
        hint = fmt::format("did you mean 'rmgr {}'?", *line);
    } else if (const auto meant = intended_command(table, name)) {
        hint = fmt::format("did you mean '{}'?", *meant);
    }
    throw Error{ErrorKind::usage, "unknown command " + in_quotes(name), hint};
}

std::optional<std::string_view> intended_command(const CommandTable& table, std::string_view word) {
    const auto synonym = meaning_in(synonyms, word);
    return synonym ? synonym : nearest(word, command_names(table));
}

std::vector<std::string_view> command_words(const CommandTable& table) {
    std::vector<std::string_view> words = command_names(table);
    words.insert(words.end(), reserved_names.begin(), reserved_names.end());
    return words;
}

}  // namespace rmgr::cli
