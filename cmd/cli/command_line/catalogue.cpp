#include "cmd/cli/command_line/catalogue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

constexpr std::string_view reserved_names = "salloc qalter qrsh";

// What people who come from other tools will try first.
constexpr std::array<std::pair<std::string_view, std::string_view>, 8> synonyms{{
    {"add", "submit"},
    {"exec", "run"},
    {"jobs", "queue"},
    {"kill", "cancel"},
    {"list", "queue"},
    {"ls", "queue"},
    {"ps", "queue"},
    {"tail", "logs"},
}};

bool is_reserved(std::string_view word) {
    const std::vector<std::string_view> names = split(reserved_names, ' ');
    return std::ranges::find(names, word) != names.end();
}

}  // namespace

const CommandEntry* find_command(std::string_view name) {
    const auto commands = all_commands();
    const auto found = std::ranges::find(commands, name, &CommandEntry::name);
    return found == commands.end() ? nullptr : &*found;
}

const CommandEntry& require_command(std::string_view name) {
    if (const CommandEntry* entry = find_command(name)) return *entry;
    constexpr const char* see_help = "'rmgr help' lists the commands";
    if (std::ranges::count(name_list("nodes", "node", "gpus", "resources"), name) > 0) {
        throw Error(ErrorKind::usage, "unknown command " + in_quotes(name),
                    "did you mean 'rmgr resource list'?");
    }
    if (std::ranges::count(name_list("drain", "undrain", "tree", "reserve", "unreserve"), name) >
        0) {
        throw Error(ErrorKind::usage, "unknown command " + in_quotes(name),
                    fmt::format("did you mean 'rmgr resource {}'?", name));
    }
    if (is_reserved(name)) {
        throw Error(ErrorKind::usage,
                    fmt::format("this version has no {} command", in_quotes(name)), see_help);
    }
    const auto meant = intended_command(name);
    throw Error(ErrorKind::usage, "unknown command " + in_quotes(name),
                meant ? fmt::format("did you mean '{}'?", *meant) : see_help);
}

std::optional<std::string_view> intended_command(std::string_view word) {
    for (const auto& [synonym, name] : synonyms) {
        if (word == synonym) return name;
    }
    std::vector<std::string_view> names;
    for (const CommandEntry& entry : all_commands()) names.push_back(entry.name);
    return nearest(word, names);
}

bool resembles_subcommand(std::string_view word) {
    // Names like `run.log` and `logs/old` are files, however they begin.
    if (word.find_first_of("./") != std::string_view::npos) return false;
    return intended_command(word) || nearest(word, split(reserved_names, ' '));
}

bool is_subcommand(std::string_view word) {
    return find_command(word) != nullptr || is_reserved(word);
}

std::vector<std::string_view> command_groups() {
    std::vector<std::string_view> groups;
    for (const CommandEntry& entry : all_commands()) {
        if (std::ranges::find(groups, entry.group) == groups.end()) groups.push_back(entry.group);
    }
    return groups;
}

std::vector<Option> options_of(const Command& command) {
    std::vector<Option> options = command.options;
    if (command.is_foreign) return {{.name = "help", .help = "Show this"}};
    options.push_back(
        {.name = "instance",
         .value = "WHICH",
         .help = "Use this instance: personal, system, its folder, or the job that it runs in",
         .offer = Offer::directory});
    options.push_back({.name = "help", .letter = 'h', .help = "Show the options and examples"});
    return options;
}

std::string option_label(const Option& option) {
    std::string label = option.letter == 0 ? "" : fmt::format("-{}, ", option.letter);
    label += fmt::format("--{}", option.name);
    return option.value.empty() ? label : fmt::format("{} {}", label, option.value);
}

}  // namespace rmgr::cli
