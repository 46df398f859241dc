// The only file that includes CLI11, which is slow to compile. CLI11 takes the options out; what it
// leaves are the operands, which it would otherwise split at brackets and commas.
#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>

#include "cmd/cli/command.hpp"
#include "cmd/cli/command_line/catalogue.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

// CLI11 would take the word after `--name=` as its value. No argument can hold a NUL, so one can
// stand in for the empty value.
std::string padded(const std::string& word) {
    return word.starts_with("--") && word.ends_with('=') ? word + '\0' : word;
}

std::string unpadded(std::string word) {
    if (word.ends_with('\0')) word.pop_back();
    return word;
}

bool may_name(std::string_view word, const Option& option) {
    if (word.starts_with("--")) return word.substr(2).starts_with(option.name);
    return word.starts_with('-') && word.find(option.letter) != std::string_view::npos;
}

class Parser {
public:
    Parser(std::string_view name, const Command& command)
        : name_(name), command_(command), options_(options_of(command)) {
        app_.set_help_flag();
        app_.allow_extras();
        if (command.offer == Offer::program) app_.prefix_command();
    }

    Arguments parse(std::span<const std::string> words) {
        // Declaring an option takes longer than all the rest.
        for (const Option& option : options_) {
            const auto named = [&](std::string_view word) { return may_name(word, option); };
            if (std::ranges::any_of(words, named)) declared_.emplace_back(&option, declare(option));
        }
        std::vector<std::string> last_first(words.size());
        std::ranges::transform(words, last_first.rbegin(), padded);
        try {
            app_.parse(last_first);
        } catch (const CLI::ArgumentMismatch&) {
            // An option takes whatever follows it, so only the last word can lack its value.
            throw wrong(fmt::format("{} needs a value", printable(words.back())));
        }
        Arguments arguments;
        collect_operands(arguments);
        for (const auto& [option, parsed] : declared_)
            collect(*option, parsed->results(), arguments);
        if (command_.operands.empty() && !arguments.operands.empty() && !arguments.has("help")) {
            throw wrong(fmt::format("{} takes only options, but got {}", name_,
                                    in_quotes(arguments.operands.front())));
        }
        return arguments;
    }

private:
    const CLI::Option* declare(const Option& option) {
        std::string names = fmt::format("--{}", option.name);
        if (option.letter != 0) names += fmt::format(",-{}", option.letter);
        if (option.value.empty()) return app_.add_flag(names);
        return app_.add_option(names)->take_all();
    }

    void collect(const Option& option, const CLI::results_t& results, Arguments& into) const {
        for (const std::string& result : results) {
            std::vector<std::string>& values = into.options[std::string{option.name}];
            if (!option.value.empty()) {
                values.push_back(unpadded(result));
            } else if (result != "true") {
                throw wrong(fmt::format("--{} takes no value", option.name));
            }
        }
    }

    void collect_operands(Arguments& into) const {
        bool options_ended = false;
        for (const std::string& word : app_.remaining()) {
            if (!options_ended && word == "--") {
                options_ended = true;
                into.before_dashes = into.operands.size();
                continue;
            }
            if (!options_ended && word.size() > 1 && word.starts_with('-')) throw unknown(word);
            into.operands.push_back(unpadded(word));
            options_ended = options_ended || command_.offer == Offer::program;
        }
    }

    [[nodiscard]] Error unknown(std::string_view word) const {
        word = word.substr(0, word.find('='));
        const std::string message = fmt::format("{} has no option {}", name_, in_quotes(word));
        std::vector<std::string_view> names;
        names.reserve(options_.size());
        for (const Option& option : options_) {
            names.push_back(option.name);
        }
        const auto meant = nearest(word.substr(word.starts_with("--") ? 2 : 1), names);
        if (!meant) return wrong(message);
        return {ErrorKind::usage, message, fmt::format("did you mean '--{}'?", *meant)};
    }

    [[nodiscard]] Error wrong(const std::string& message) const {
        return {ErrorKind::usage, message, fmt::format("see 'rmgr {} --help'", name_)};
    }

    std::string_view name_;
    const Command& command_;
    std::vector<Option> options_;
    CLI::App app_;
    std::vector<std::pair<const Option*, const CLI::Option*>> declared_;
};

}  // namespace

Arguments parse_arguments(std::string_view command_name, const Command& command,
                          std::span<const std::string> words) {
    // The commonest line, `submit PROGRAM…`, has no options to declare.
    if (command.offer == Offer::program && !words.empty() && !words.front().starts_with('-')) {
        return {.operands = {words.begin(), words.end()}};
    }
    return Parser{command_name, command}.parse(words);
}

}  // namespace rmgr::cli
