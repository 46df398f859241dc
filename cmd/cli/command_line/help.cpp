#include "cmd/cli/command_line/help.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/command_line/command_table.hpp"
#include "cmd/cli/command_line/topics.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/output/table.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

constexpr std::size_t page_width = 80;
constexpr std::size_t widest_label = 26;
constexpr std::string_view usage_line = "Usage: rmgr [--instance WHICH] COMMAND [OPTIONS] [ARG...]";

// Continues `line` with the words of `text`. Further lines are indented as far as `line` is long.
std::string wrapped(std::string line, std::string_view text) {
    return line +=
           join(wrap_words(text, page_width - line.size()), '\n' + std::string(line.size(), ' ')) +
           '\n';
}

std::string paragraphs_text(std::string_view description) {
    std::string text;
    for (const std::string_view paragraph : paragraphs(description)) {
        text += '\n';
        text +=
            paragraph.starts_with(' ') ? fmt::format("{}\n", paragraph) : wrapped("", paragraph);
    }
    return text;
}

std::string items_text(const std::vector<HelpItem>& items) {
    std::size_t width = 0;
    for (const HelpItem& item : items) {
        if (item.label.size() <= widest_label) width = std::max(width, item.label.size());
    }
    std::string text;
    for (const auto& [label, explanation] : items) {
        const bool fits = label.size() <= width;
        if (!fits) text += fmt::format("  {}\n", label);
        text += wrapped(fmt::format("  {:{}}  ", fits ? label : "", width), explanation);
    }
    return text;
}

std::string list_text(const HelpList& list) {
    return fmt::format("\n{}:\n{}", list.title, items_text(list.items));
}

HelpList summaries_of(const CommandGroup& group) {
    HelpList list{std::string{group.title}, {}};
    for (const CommandEntry& entry : group.commands)
        list.items.push_back({std::string{entry.name}, std::string{entry.summary}});
    return list;
}

std::string all_commands_help(const CommandTable& table) {
    std::string text = fmt::format("{}\n       rmgr --version\n", usage_line);
    for (const CommandGroup& group : table) {
        if (group.dialect.empty()) text += list_text(summaries_of(group));
    }
    return text + list_text({"Topics for 'rmgr help'", help_words(table)});
}

std::string dialect_help(const CommandGroup& group) {
    return list_text(summaries_of(group)).substr(1) +
           paragraphs_text(fmt::format(
               "These commands take the options and files of {0}, and work on rmgr's queue. Run "
               "one as 'rmgr {1}'. To run it as plain '{1}', make links with 'rmgr setup links DIR "
               "{2}', and put DIR on your PATH.",
               group.title, group.commands.front().name, group.dialect));
}

std::string help_about(const CommandTable& table, std::string_view word) {
    if (word == "commands") return all_commands_help(table);
    for (const HelpTopic& topic : help_topics()) {
        if (topic.name == word) return paragraphs_text(topic.text).substr(1);
    }
    for (const CommandGroup& group : table) {
        if (!word.empty() && group.dialect == word) return dialect_help(group);
    }
    if (find_command(table, word) == nullptr) {
        const std::vector<HelpItem> words = help_words(table);
        std::vector<std::string_view> names(words.size());
        std::ranges::transform(words, names.begin(), &HelpItem::label);
        if (nearest(word, names) && !intended_command(table, word))
            throw Error{ErrorKind::usage, "unknown topic " + in_quotes(word),
                        did_you_mean(word, names, "")};
    }
    return command_help(require_command(table, word));
}

}  // namespace

std::string overview_help(const CommandTable& table) {
    std::vector<HelpItem> groups;
    std::string dialects;
    for (const CommandGroup& group : std::span{table}.subspan(1)) {
        if (!group.dialect.empty()) {
            dialects += fmt::format(" {}", group.dialect);
            continue;
        }
        std::string names;
        for (const CommandEntry& entry : group.commands) names += fmt::format(" {}", entry.name);
        groups.push_back({fmt::format("{}:", group.title), names});
    }
    std::string topics;
    for (const HelpTopic& topic : help_topics()) topics += fmt::format(" {}", topic.name);
    return fmt::format(
        "rmgr: {}\n{}\n\n{}\n{}\n"
        "'rmgr help COMMAND' explains a command, and 'rmgr help commands' lists them all.\n{}",
        tagline, usage_line, items_text(summaries_of(table.front()).items), items_text(groups),
        items_text({{"Help topics:", topics}, {"Other systems:", dialects}}));
}

std::string command_help(const CommandEntry& entry) {
    const Command command = entry.define();
    std::string text = wrapped(fmt::format("Usage: rmgr {} ", entry.name), synopsis(command)) +
                       paragraphs_text(command.description);
    for (const HelpList& list : help_lists(command)) text += list_text(list);
    if (!command.examples.empty()) text += "\nExamples:\n";
    for (const Example& example : command.examples)
        text += fmt::format("  {}\n{}", example.line, wrapped("      ", example.explanation));
    return text;
}

std::vector<HelpItem> help_words(const CommandTable& table) {
    std::vector<HelpItem> words{{"commands", "All commands, with a summary of each"}};
    for (const HelpTopic& topic : help_topics())
        words.push_back({std::string{topic.name}, std::string{topic.title}});
    for (const CommandGroup& group : table) {
        if (!group.dialect.empty())
            words.push_back({std::string{group.dialect}, fmt::format("{} commands", group.title)});
    }
    return words;
}

Command help_command(const CommandTable& table) {
    return {
        .operands = "[COMMAND|TOPIC] [SUBCOMMAND]",
        .description =
            "Explains a command, with its options and examples, or a topic. 'rmgr help commands' "
            "lists all commands and topics.",
        .examples = {{"rmgr help submit", "The same as 'rmgr submit --help'"},
                     {"rmgr help placeholders", "Learn what {} and {task} mean"},
                     {"rmgr help slurm", "List sbatch and the other Slurm commands"}},
        .offer = Offer::help_topic,
        .run =
            [&table](const Arguments& arguments) {
                // A command's page also covers its subcommands.
                print(arguments.operands.empty() ? overview_help(table)
                                                 : help_about(table, arguments.operands.front()));
                return exit_done;
            },
    };
}

}  // namespace rmgr::cli
