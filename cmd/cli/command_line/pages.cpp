#include "cmd/cli/command_line/pages.hpp"

#include <fmt/core.h>

#include "cmd/cli/command_line/parse.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

HelpList option_list(std::string title, const std::vector<Option>& options) {
    HelpList list{std::move(title), {}};
    for (const Option& option : options) {
        const std::string letter = option.letter == 0 ? "" : fmt::format("-{},", option.letter);
        list.items.push_back({fmt::format("{:3} --{}{}{}", letter, option.name,
                                          option.value.empty() ? "" : " ", option.value),
                              std::string{option.help}});
    }
    return list;
}

}  // namespace

std::string synopsis(const Command& command) {
    if (!command.subcommands.empty()) return "[SUBCOMMAND] [OPTIONS]";
    return command.operands.empty() ? "[OPTIONS]" : fmt::format("[OPTIONS] {}", command.operands);
}

std::vector<std::string_view> paragraphs(std::string_view description) {
    std::vector<std::string_view> result;
    while (!trim(description).empty()) {
        description.remove_prefix(description.find_first_not_of('\n'));
        const std::string_view paragraph = description.substr(0, description.find("\n\n"));
        description.remove_prefix(paragraph.size());
        result.push_back(paragraph.substr(0, paragraph.find_last_not_of('\n') + 1));
    }
    return result;
}

std::vector<HelpList> help_lists(const Command& command) {
    std::vector<HelpList> lists{{"Subcommands", {}},
                                option_list("Options", options_of(command, command))};
    for (const Command& subcommand : command.subcommands) {
        const std::string_view name = subcommand.name;
        const bool is_default = !name.empty() && name == command.default_subcommand;
        lists.front().items.push_back(
            {name.empty() ? "(none)"
                          : std::string{trim(fmt::format("{} {}", name, subcommand.operands))},
             fmt::format("{}{}", subcommand.description, is_default ? " (default)" : "")});
        lists.push_back(option_list(
            name.empty() ? "Options with no subcommand" : fmt::format("Options of {}", name),
            subcommand.options));
    }
    std::erase_if(lists, [](const HelpList& list) { return list.items.empty(); });
    return lists;
}

}  // namespace rmgr::cli
