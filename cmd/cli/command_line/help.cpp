#include "cmd/cli/command_line/help.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/command_line/catalogue.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/output/print.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

constexpr std::size_t page_width = 80;
constexpr std::size_t widest_label = 26;

// Continues `line` with the words of `text`. Further lines are indented as far as `line` is long.
std::string wrapped(std::string line, std::string_view text) {
    const std::size_t indent = line.size();
    std::string result;
    std::string flat{text};
    std::ranges::replace(flat, '\n', ' ');
    for (const std::string_view word : split(flat, ' ')) {
        if (word.empty()) continue;
        if (line.size() > indent && line.size() + 1 + word.size() > page_width) {
            result += line + '\n';
            line.assign(indent, ' ');
        }
        if (line.size() > indent) line += ' ';
        line += word;
    }
    return result + line + '\n';
}

std::string labelled(std::string_view label, std::size_t width, std::string_view text) {
    if (label.size() > width) return fmt::format("  {}\n", label) + labelled("", width, text);
    return wrapped(fmt::format("  {:{}}  ", label, width), text);
}

std::string option_list(const std::vector<Option>& options) {
    const auto label = [](const Option& option) {
        return (option.letter == 0 ? "    " : "") + option_label(option);
    };
    std::size_t width = 0;
    for (const Option& option : options) width = std::max(width, label(option).size());
    std::string text = "\nOptions:\n";
    for (const Option& option : options) {
        text += labelled(label(option), std::min(width, widest_label), option.help);
    }
    return text;
}

std::string example_list(const std::vector<Example>& examples) {
    std::string text = examples.empty() ? "" : "\nExamples:\n";
    for (const Example& example : examples) {
        text += fmt::format("  {}\n{}", example.line, wrapped("      ", example.explanation));
    }
    return text;
}

int run_help(const Arguments& arguments) {
    const std::vector<std::string>& names = arguments.operands;
    if (names.size() > 1) {
        throw Error(ErrorKind::usage,
                    "help takes one command, but also got " + in_quotes(names[1]));
    }
    print(names.empty() ? overall_help() : command_help(require_command(names.front())));
    return exit_done;
}

}  // namespace

std::string overall_help() {
    std::size_t width = 0;
    for (const CommandEntry& entry : all_commands()) width = std::max(width, entry.name.size());
    std::string text = fmt::format(
        "rmgr: {}\n\nUsage: rmgr [--instance WHICH] COMMAND [OPTIONS] [ARG...]\n"
        "       rmgr --version\n",
        tagline);
    for (const std::string_view group : command_groups()) {
        text += fmt::format("\n{}:\n", group);
        for (const CommandEntry& entry : all_commands()) {
            if (entry.group == group) text += labelled(entry.name, width, entry.summary);
        }
    }
    return text + example_list(first_examples()) +
           "\n'rmgr COMMAND --help' gives a command's options and examples.\n";
}

std::string command_help(const CommandEntry& entry) {
    const Command command = entry.define();
    std::string text = fmt::format("Usage: rmgr {} {}\n", entry.name, synopsis(command));
    for (const std::string_view paragraph : paragraphs(command.description)) {
        text += '\n';
        text +=
            paragraph.starts_with(' ') ? fmt::format("{}\n", paragraph) : wrapped("", paragraph);
    }
    return text + option_list(options_of(command)) + example_list(command.examples);
}

std::string synopsis(const Command& command) {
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

std::vector<Example> first_examples() {
    return {
        {"rmgr submit -c 2 -m 4G ./train.py", "Queue a job, and print its id"},
        {"rmgr logs -f 1", "Follow the output of job 1"},
        {"rmgr run -t 10m make", "Run a job in the foreground, for ten minutes at most"},
    };
}

Command help_command() {
    return {
        .operands = "[COMMAND]",
        .description = "Lists the commands, or gives the options and examples of one.",
        .examples = {{"rmgr help submit", "The same as 'rmgr submit --help'"}},
        .offer = Offer::subcommand,
        .run = run_help,
    };
}

}  // namespace rmgr::cli
