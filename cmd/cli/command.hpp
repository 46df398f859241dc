// A subcommand, described once. Parsing, --help, man pages and completions all come from this.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/api/options/arguments.hpp"

#include "cmd/io/notice.hpp"

namespace rmgr::cli {

struct Option {
    std::string_view name;  // without the dashes
    char letter = 0;
    std::string_view value;  // such as SIZE; empty for a flag
    std::string_view help;
    Offer offer = Offer::nothing;
    std::vector<std::string_view> choices;  // only offered; the command checks the value
};

struct Example {
    std::string_view line;
    std::string_view explanation;
};

struct Command {
    std::string_view operands;     // for the usage line, such as `[ID...]`; empty: takes none
    std::string_view description;  // paragraphs, with a blank line between them
    std::vector<Option> options;   // every command also gets --instance and --help
    std::vector<Example> examples;
    Offer offer = Offer::nothing;  // for the operands; `program` also ends the options at the first
    std::vector<std::string_view> choices;
    // Returns the exit code. An Error that it throws is printed as one line, and its kind picks the
    // code, unless `failure_code` is set.
    int (*run)(const Arguments&) = nullptr;
    std::optional<int> failure_code;
    bool is_foreign = false;  // it reads its words by another system's rules, so all are operands
};

// Only the command that is called gets built, which keeps start-up short.
struct CommandEntry {
    std::string_view name;
    std::string_view group;
    std::string_view summary;
    Command (*define)();
};
std::span<const CommandEntry> all_commands();

// Throws a usage error, with a suggestion after a typo.
Arguments parse_arguments(std::string_view command_name, const Command& command,
                          std::span<const std::string> words);

}  // namespace rmgr::cli
