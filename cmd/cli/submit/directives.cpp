#include "cmd/cli/submit/directives.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "cmd/api/options/job_options.hpp"
#include "cmd/api/rows/text_file.hpp"
#include "cmd/cli/command_line/parse.hpp"
#include "cmd/cli/submit/job_flags.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

constexpr std::string_view directive_marker = "#RM";

// Splits a line as a shell would, but expands only a leading `~/`.
class WordSplitter {
public:
    explicit WordSplitter(std::string_view line) : rest_(line) {}

    std::vector<std::string> words() {
        std::vector<std::string> words;
        for (rest_ = trim(rest_); !rest_.empty() && rest_[0] != '#'; rest_ = trim(rest_)) {
            words.push_back(word());
        }
        return words;
    }

    // Whether a shell would have put something else in place of a `$`.
    [[nodiscard]] bool saw_expansion() const { return saw_expansion_; }

private:
    char take() {
        const char byte = rest_.front();
        rest_.remove_prefix(1);
        return byte;
    }

    std::string word() {
        std::string text;
        if (const auto home = variable("HOME"); home && rest_.starts_with("~/")) {
            take();
            text = *home;
        }
        while (!rest_.empty() && rest_[0] != ' ' && rest_[0] != '\t') {
            const char byte = take();
            if (byte == '\'' || byte == '"') {
                text += quoted(byte);
            } else if (byte != '\\') {
                saw_expansion_ |= byte == '$';
                text += byte;
            } else if (!rest_.empty()) {
                text += take();
            } else {
                throw Error{ErrorKind::usage, "a directive cannot go on to the next line",
                            "remove the backslash, and start that line with #RM"};
            }
        }
        return text;
    }

    std::string quoted(char quote) {
        constexpr std::string_view escapable = "\"\\$`";
        std::string text;
        while (!rest_.empty()) {
            const char byte = take();
            if (byte == quote) return text;
            const bool escapes =
                quote == '"' && byte == '\\' && rest_.find_first_of(escapable) == 0;
            saw_expansion_ |= quote == '"' && byte == '$';
            text += escapes ? take() : byte;
        }
        throw Error{ErrorKind::usage, fmt::format("a {} is never closed", quote),
                    "close it, or put a backslash before it"};
    }

    std::string_view rest_;
    bool saw_expansion_ = false;
};

// `#RMS error` is a comment. `#RM:` is a typo, which is refused and not ignored.
bool is_directive(std::string_view line) {
    if (!line.starts_with(directive_marker)) return false;
    if (line == directive_marker) return true;
    const auto next = static_cast<unsigned char>(line[directive_marker.size()]);
    return std::isalnum(next) == 0 && next != '_';
}

// The marker of another system's directive, if the line is one.
std::optional<std::string_view> foreign_marker(std::string_view line) {
    for (const std::string_view foreign : {"#SBATCH", "#$", "#PBS"}) {
        if (line.starts_with(foreign) && trim(line.substr(foreign.size())).starts_with('-')) {
            return foreign;
        }
    }
    return std::nullopt;
}

Arguments parse_directive(const std::vector<std::string>& words,
                          const std::vector<Option>& allowed) {
    const auto is_allowed = [&](std::string_view name) {
        return std::ranges::count(allowed, name, &Option::name) > 0;
    };
    Command line{.operands = "[WORD...]", .options = allowed};
    for (const Option& option : submit_options()) {
        if (!is_allowed(option.name)) line.options.push_back(option);
    }
    Arguments arguments = parse_line("submit", line, words).arguments;
    if (!arguments.operands.empty()) {
        throw Error{ErrorKind::usage,
                    fmt::format("{} is not an option", in_quotes(arguments.operands.front())),
                    "write it like #RM --cpus 2, with plain hyphens, spaces and quotes"};
    }
    for (const auto& [name, values] : arguments.options) {
        if (is_allowed(name)) continue;
        throw Error{ErrorKind::usage, fmt::format("--{} cannot be a directive", name),
                    "give it on the command line"};
    }
    return arguments;
}

// Options such as --each add up across lines, because replacing an earlier one would lose work.
Arguments with_earlier(Arguments line, Arguments& earlier) {
    bool adds = false;
    for (const auto& [name, values] : line.options) {
        if (!adds_up_in_script(name)) continue;
        std::ranges::copy(values, std::back_inserter(earlier.options[name]));
        adds = true;
    }
    if (!adds) return line;
    for (const auto& [name, values] : earlier.options) line.options[name] = values;
    return line;
}

}  // namespace

std::vector<std::string> read_directives(std::string_view script, std::string_view file,
                                         const std::vector<Option>& allowed,
                                         const std::function<void(const Arguments&)>& take,
                                         bool warns_of_others) {
    if (script.starts_with(byte_order_mark)) script.remove_prefix(byte_order_mark.size());
    std::vector<std::string> warnings;
    std::size_t number = 0;
    const auto located = [&](std::string_view message) {
        return fmt::format("{}:{}: {}", printable(file), number, message);
    };
    Arguments earlier;
    bool in_code = false;
    bool saw_foreign = !warns_of_others;
    for (const std::string_view whole_line : split(script, '\n')) {
        ++number;
        const std::string_view line = trim(whole_line);
        in_code = in_code || (!line.empty() && line[0] != '#');
        if (const auto foreign = foreign_marker(line);
            foreign && !in_code && !std::exchange(saw_foreign, true)) {
            warnings.push_back(
                located(fmt::format("{} lines are not read here; give the script's path to '{}'",
                                    *foreign, foreign == "#PBS" ? "rmgr sbatch" : "rmgr submit")));
        }
        if (!is_directive(line)) continue;
        if (in_code) {
            warnings.push_back(
                located("#RM lines are ignored from the first command on; move this one above it"));
            break;
        }
        try {
            WordSplitter splitter{line.substr(directive_marker.size())};
            take(with_earlier(parse_directive(splitter.words(), allowed), earlier));
            if (splitter.saw_expansion()) {
                warnings.push_back(
                    located("a $ stays as it is in an #RM line; put it in single "
                            "quotes, or give the option on the command line"));
            }
        } catch (const Error& error) {
            throw Error{error.kind(), located(error.what()), error.hint()};
        }
    }
    return warnings;
}

std::optional<std::string_view> first_directive_marker(std::string_view script) {
    while (!script.empty()) {
        const std::size_t end = std::min(script.find('\n'), script.size() - 1);
        const std::string_view line = trim(script.substr(0, end + 1));
        script.remove_prefix(end + 1);
        if (!line.empty() && line[0] != '#') break;
        if (is_directive(line)) return directive_marker;
        if (const auto foreign = foreign_marker(line); foreign && foreign != "#PBS") return foreign;
    }
    return std::nullopt;
}

}  // namespace rmgr::cli
