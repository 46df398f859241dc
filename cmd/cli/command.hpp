// A subcommand, described once. Parsing, --help, man pages and completions all come from this.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/io/notice.hpp"

namespace rmgr::cli {

// What a shell offers for a value.
enum class Offer : std::uint8_t {
    nothing,
    file,
    directory,
    program,  // and after it, that program's own arguments
    any_job,
    unfinished_job,
    subcommand,
    choices,
};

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

// The options that were given, by their long names, and the other words.
struct Arguments {
    std::map<std::string, std::vector<std::string>, std::less<>> options;
    std::vector<std::string> operands;
    std::optional<std::size_t> before_dashes;  // how many operands came before `--`

    [[nodiscard]] bool has(std::string_view name) const { return options.contains(name); }
    // If an option is given twice, the last one counts.
    [[nodiscard]] std::optional<std::string> value(std::string_view name) const {
        const auto found = options.find(name);
        if (found == options.end() || found->second.empty()) return std::nullopt;
        return found->second.back();
    }
    [[nodiscard]] std::vector<std::string> values(std::string_view name) const {
        const auto found = options.find(name);
        return found == options.end() ? std::vector<std::string>{} : found->second;
    }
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
