// This is the only file that includes CLI11, which is slow to compile.
#include "cmd/cli/command_line/parse.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <map>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

// CLI11 gives `--name=` the next word as its value, splits `[a,b]` into a list, and ends a
// subcommand at `++`. A NUL at the end prevents all three, and no real argument can hold one.
std::string escaped_word(const std::string& word) {
    return word.ends_with('=') || word.ends_with(']') || word == "++" ? word + '\0' : word;
}

std::string original_word(std::string word) {
    if (word.ends_with('\0')) word.pop_back();
    return word;
}

bool looks_like_option(std::string_view word) {
    return word.size() > 1 && word.starts_with('-') && word != "--";
}

bool may_name(std::string_view word, const Option& option) {
    if (word.starts_with("--")) return word.substr(2).starts_with(option.name);
    return word.starts_with('-') && word.find(option.letter) != std::string_view::npos;
}

void declare_operands(CLI::App& app, const Command& command) {
    const bool takes_rest = command.offer == Offer::program;
    app.positionals_at_end(takes_rest);
    for (const std::string_view word : split(takes_rest ? "ARG..." : command.operands, ' ')) {
        if (word.empty()) return;
        std::string name{word};
        std::erase_if(name, [](char letter) { return letter < 'A' || letter > 'Z'; });
        CLI::Option* operand = app.add_option(name);
        if (word.find("...") != std::string_view::npos) {
            operand->allow_extra_args()->take_all();
            return;
        }
        operand->required(!word.starts_with('['));
    }
}

class Parser {
public:
    Parser(const Command& command, std::span<const std::string> words) : command_(command) {
        // The messages below are more helpful than CLI11's, so it keeps what it does not know.
        app_.set_help_flag();
        app_.allow_extras()->fallthrough()->require_subcommand(0, 1);
        declare_options(command, words);
        declare_operands(app_, command);
        for (const Command& subcommand : command.subcommands) {
            declare_options(subcommand, words);
            if (!subcommand.name.empty())
                declare_operands(*app_.add_subcommand(std::string{subcommand.name}), subcommand);
        }
        std::vector<std::string> last_first(words.size());
        std::ranges::transform(words, last_first.rbegin(), escaped_word);
        try {
            app_.parse(last_first);
        } catch (const CLI::ArgumentMismatch&) {
            // An option takes whatever follows it, so only the last word can lack its value.
            line_.lacks_last_value = true;
        } catch (const CLI::RequiredError&) {
            lacks_operand_ = true;
        }
        collect(words);
    }

    [[nodiscard]] const ParsedLine& line() const { return line_; }

    void check(std::string_view name, std::span<const std::string> words) {
        name_ = name;
        if (line_.lacks_last_value)
            throw usage_error(fmt::format("{} needs a value", printable(words.back())));
        const std::vector<std::string>& operands = line_.arguments.operands;
        // CLI11 takes `-5` for an operand, but no program has such a name.
        if (command_.offer == Offer::program && !line_.arguments.before_dashes &&
            !operands.empty() && looks_like_option(operands.front()))
            throw unknown_option(operands.front());
        if (const auto word = std::ranges::find_if(extras_, looks_like_option);
            word != extras_.end())
            throw unknown_option(*word);
        if (!flag_with_value_.empty())
            throw usage_error(fmt::format("--{} takes no value", flag_with_value_));
        if (line_.arguments.has("help")) return;
        if (!command_.subcommands.empty()) check_subcommand();
        check_operands();
    }

private:
    // Options are declared on the command itself, so that they may also precede a subcommand.
    // Declaring all of submit's takes 75 us, a tenth of start-up, so the unused ones are left out.
    void declare_options(const Command& owner, std::span<const std::string> words) {
        for (const Option& option : options_of(command_, owner)) {
            const auto named = [&](std::string_view word) { return may_name(word, option); };
            if (options_.contains(option.name) || std::ranges::none_of(words, named)) continue;
            std::string names = fmt::format("--{}", option.name);
            if (option.letter != 0) names += fmt::format(",-{}", option.letter);
            options_[option.name] =
                option.value.empty() ? app_.add_flag(names) : app_.add_option(names)->take_all();
        }
    }

    void collect(std::span<const std::string> words) {
        line_.names_subcommand = !app_.get_subcommands().empty();
        if (line_.names_subcommand) selected_app_ = app_.get_subcommands().front();
        const auto subcommand = std::ranges::find(
            command_.subcommands,
            line_.names_subcommand ? selected_app_->get_name() : command_.default_subcommand,
            &Command::name);
        line_.selected = subcommand == command_.subcommands.end() ? &command_ : &*subcommand;

        Arguments& arguments = line_.arguments;
        for (const auto& [name, option] : options_) {
            for (const std::string& result : option->results()) {
                std::vector<std::string>& values = arguments.options[std::string{name}];
                if (option->get_expected_max() > 0) {
                    values.push_back(original_word(result));
                } else if (result != "true") {
                    flag_with_value_ = name;
                }
            }
        }
        for (const CLI::Option* operand : selected_app_->get_options(&CLI::Option::get_positional))
            std::ranges::transform(operand->results(), std::back_inserter(arguments.operands),
                                   original_word);
        std::ranges::transform(app_.remaining(true), std::back_inserter(extras_), original_word);
        if (std::erase(extras_, "--") == 0) return;
        // CLI11 does not say where `--` stood. All words after it are operands.
        const auto first_before =
            std::mismatch(arguments.operands.rbegin(), arguments.operands.rend(), words.rbegin());
        arguments.before_dashes =
            static_cast<std::size_t>(arguments.operands.rend() - first_before.first);
    }

    void check_subcommand() const {
        if (!line_.names_subcommand && (!extras_.empty() || line_.selected == &command_)) {
            std::vector<std::string_view> names;
            for (const Command& subcommand : command_.subcommands) {
                if (!subcommand.name.empty()) names.push_back(subcommand.name);
            }
            const std::string list =
                "use " + join(std::vector<std::string>{names.begin(), names.end()}, ", ");
            if (extras_.empty()) throw Error{ErrorKind::usage, name_ + " needs a subcommand", list};
            throw Error{ErrorKind::usage,
                        fmt::format("{} has no subcommand {}", name_, in_quotes(extras_.front())),
                        did_you_mean(extras_.front(), names, list)};
        }
        for (const auto& given : line_.arguments.options) {
            const std::string& option = given.first;
            const auto accepts = [&](const Command& subcommand) {
                return std::ranges::count(options_of(command_, subcommand), option, &Option::name) >
                       0;
            };
            if (accepts(*line_.selected)) continue;
            throw Error{ErrorKind::usage,
                        fmt::format("{} has no option '--{}'", full_name(*line_.selected), option),
                        fmt::format("that is for 'rmgr {}'", full_name(*std::ranges::find_if(
                                                                 command_.subcommands, accepts)))};
        }
    }

    void check_operands() const {
        const Command& selected = *line_.selected;
        const std::string name = full_name(selected);
        if (lacks_operand_) throw usage_error(fmt::format("{} needs {}", name, selected.operands));
        if (extras_.empty()) return;
        const std::string extra = in_quotes(extras_.front());
        throw usage_error(
            selected.operands.empty()
                ? fmt::format("{} takes only options, but got {}", name, extra)
                : fmt::format("{} takes {}, but also got {}", name, selected.operands, extra));
    }

    [[nodiscard]] Error unknown_option(std::string_view word) const {
        word = word.substr(0, word.find('='));
        if (name_.empty()) {
            return {ErrorKind::usage, "expected a command, but got the option " + in_quotes(word),
                    "options follow the command, and 'rmgr help' lists the commands"};
        }
        const std::string message =
            fmt::format("{} has no option {}", full_name(*line_.selected), in_quotes(word));
        std::vector<std::string_view> names;
        for (const Option& option : options_of(command_, *line_.selected))
            names.push_back(option.name);
        const auto meant = nearest(word.substr(word.starts_with("--") ? 2 : 1), names);
        if (!meant) return usage_error(message);
        return {ErrorKind::usage, message, fmt::format("did you mean '--{}'?", *meant)};
    }

    [[nodiscard]] std::string full_name(const Command& selected) const {
        return selected.name.empty() ? name_ : fmt::format("{} {}", name_, selected.name);
    }

    [[nodiscard]] Error usage_error(const std::string& message) const {
        return {ErrorKind::usage, message,
                fmt::format("see 'rmgr help {}'", name_.empty() ? "commands" : name_)};
    }

    const Command& command_;
    std::string name_;
    CLI::App app_;
    const CLI::App* selected_app_ = &app_;
    std::map<std::string_view, const CLI::Option*> options_;
    ParsedLine line_;
    std::vector<std::string> extras_;  // unknown options and surplus operands
    std::string_view flag_with_value_;
    bool lacks_operand_ = false;
};

}  // namespace

ParsedLine parse_line(std::string_view name, const Command& command,
                      std::span<const std::string> words) {
    // In `rmgr COMMAND…` and `submit PROGRAM…` there is nothing to parse. Setting up CLI11 would
    // add 2% to start-up for each.
    if (command.offer == Offer::program && !words.empty() && !words.front().starts_with('-'))
        return {.selected = &command, .arguments = {.operands = {words.begin(), words.end()}}};
    Parser parser{command, words};
    parser.check(name, words);
    return parser.line();
}

ParsedLine parse_partial_line(const Command& command, std::span<const std::string> words) {
    return Parser{command, words}.line();
}

std::vector<Option> options_of(const Command& command, const Command& selected) {
    if (command.is_foreign) return {{.name = "help", .help = "Show this help"}};
    std::vector<Option> options = selected.options;
    if (&selected != &command)
        options.insert(options.end(), command.options.begin(), command.options.end());
    options.push_back({.name = "instance",
                       .value = "WHICH",
                       .help = "Use this instance: personal, system, DIR or a job id",
                       .offer = Offer::directory});
    options.push_back({.name = "help", .letter = 'h', .help = "Show this help"});
    return options;
}

// The commands are not CLI11 subcommands, because declaring them all would take 100 us, which is a
// seventh of start-up.
Command top_level_command() {
    return {.operands = "COMMAND [ARG...]",
            .options = {{.name = "version", .letter = 'V', .help = "Print the version"}},
            .offer = Offer::program};
}

}  // namespace rmgr::cli
