#include "cmd/cli/command_line/dispatch.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <vector>

#include <algorithm>
#include "cmd/cli/command.hpp"
#include "cmd/cli/command_line/catalogue.hpp"
#include "cmd/cli/command_line/help.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/compat/complaint.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

// Clients of another system know only that its commands fail with 1.
int run_foreign(const CommandEntry& entry, const Command& command,
                std::span<const std::string> words, std::size_t own_words) {
    Arguments arguments =
        own_words == 0 ? Arguments{} : parse_arguments(entry.name, {}, words.first(own_words));
    arguments.operands.assign(words.begin() + static_cast<std::ptrdiff_t>(own_words), words.end());
    const auto complain = [&](std::string_view text) {
        write_all(STDERR_FILENO, fmt::format("{}: {}\n", entry.name, printable(text)));
    };
    try {
        if (arguments.operands.empty() ||
            std::ranges::count(name_list("--help", "-help", "--usage"),
                               arguments.operands.front()) == 0)
            return command.run(arguments);
        print(command_help(entry));
        return exit_done;
    } catch (const compat::Complaint& complaint) {
        complain(complaint.what());
        return complaint.code;
    } catch (const Error& error) {
        complain("error: " + error.line());
        return exit_refused;
    }
}

int run_command(const CommandEntry& entry, std::span<const std::string> words,
                std::size_t leading) {
    const Command command = entry.define();
    if (command.is_foreign) return run_foreign(entry, command, words, leading);
    try {
        const Arguments arguments = parse_arguments(entry.name, command, words);
        if (!arguments.has("help")) return command.run(arguments);
        print(command_help(entry));
        return exit_done;
    } catch (const std::exception& failure) {
        return command.failure_code.value_or(report_failure(failure));
    }
}

// An option where the subcommand should be.
int run_lone_option(std::string_view word) {
    if (word == "--help" || word == "-h") {
        print(overall_help());
    } else if (word == "--version" || word == "-V") {
        print(fmt::format("rmgr {}\n", version()));
    } else if (word == "--instance") {
        throw Error(ErrorKind::usage, "--instance needs a value",
                    "give personal, system, or a folder");
    } else {
        throw Error(ErrorKind::usage, "expected a command, but got the option " + in_quotes(word),
                    "options follow the command, and 'rmgr help' lists the commands");
    }
    return exit_done;
}

}  // namespace

int command_line_main(std::span<const std::string> words) {
    const std::size_t position = leading_options(words);
    if (position == words.size()) {
        write_all(STDERR_FILENO, overall_help());
        return exit_usage;
    }
    const std::string& name = words[position];
    if (name.starts_with('-')) return run_lone_option(name);

    std::vector<std::string> rest{words.begin(), words.end()};
    rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(position));
    return run_command(require_command(name), rest, position);
}

std::size_t leading_options(std::span<const std::string> words) {
    std::size_t count = 0;
    while (count < words.size()) {
        if (words[count].starts_with("--instance=")) {
            count += 1;
        } else if (words[count] == "--instance" && count + 1 < words.size()) {
            count += 2;
        } else {
            break;
        }
    }
    return count;
}

}  // namespace rmgr::cli
