#include "cmd/cli/command_line/dispatch.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cmd/cli/command_line/command_table.hpp"
#include "cmd/cli/command_line/help.hpp"
#include "cmd/cli/command_line/parse.hpp"
#include "cmd/cli/output/print.hpp"
#include "core/base/names.hpp"
#include "core/base/version.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

ParsedLine foreign_line(const Command& command, std::span<const std::string> words) {
    ParsedLine line{.selected = &command, .arguments = {.operands = {words.begin(), words.end()}}};
    if (!words.empty() && std::ranges::count(name_list("--help", "-help", "--usage"), words[0]) > 0)
        line.arguments.options["help"];
    return line;
}

// `top` holds the options that stand before the command, and has the command as its first operand.
int run_entry(const CommandEntry& entry, const Arguments& top) {
    const Command command = entry.define();
    const auto words = std::span{top.operands}.subspan(1);
    try {
        ParsedLine line = command.is_foreign ? foreign_line(command, words)
                                             : parse_line(entry.name, command, words);
        line.arguments.options.insert(top.options.begin(), top.options.end());
        if (!line.arguments.has("help")) return line.selected->run(line.arguments);
        print(command_help(entry));
        return exit_done;
    } catch (const std::exception& failure) {
        if (command.on_failure == nullptr) throw;
        return command.on_failure(entry.name, failure);
    }
}

}  // namespace

int command_line_main(const CommandTable& table, std::span<const std::string> words) {
    const Command top_level = top_level_command();
    const Arguments top = parse_line("", top_level, words).arguments;
    if (top.has("version")) {
        print(fmt::format("rmgr {}\n", version()));
        return exit_done;
    }
    if (!top.operands.empty()) return run_entry(require_command(table, top.operands.front()), top);
    if (!top.has("help")) {
        write_all(STDERR_FILENO, overview_help(table));
        return exit_usage;
    }
    print(overview_help(table));
    return exit_done;
}

}  // namespace rmgr::cli
