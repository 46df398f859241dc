#include "core/placeholders/command_expansion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/placeholders/parameters.hpp"
#include "core/placeholders/placeholders.hpp"
#include "core/shell/shell_syntax.hpp"

namespace rmgr {
namespace {

constexpr std::int64_t most_checked_tasks = 1'000'000;
constexpr std::string_view task_variable = "RM_TASK_ID";
// These are in the order of `Part`.
constexpr auto part_variables = name_list("", "_STEM", "_BASE", "_FOLDER", "_BASE_STEM");

Error misplaced(std::string_view placeholder, Quoting quoting) {
    const auto error = [&](std::string_view place, const std::string& remedy) {
        return Error{ErrorKind::usage,
                     fmt::format("{} cannot be used {}", printable(placeholder), place), remedy};
    };
    const std::string shown = printable(placeholder);
    const std::string by_variable = fmt::format("start the line with v={}; and use \"$v\"", shown);
    switch (quoting) {
        case Quoting::single_quotes:
            return error(
                "inside single quotes",
                fmt::format("write it bare or in double quotes, or {{{}}} for the text itself",
                            shown));
        case Quoting::literal_document:
            return error("inside a quoted here-document", "take the quotes off its delimiter");
        case Quoting::arithmetic:
            return error("inside $((...)), where its value would be run as an expression",
                         fmt::format("use $(expr {} + 1) or the like", shown));
        case Quoting::parameter: return error("inside ${...}", by_variable);
        default: return error("where the quoting of the line is unclear", by_variable);
    }
}

std::string reference(std::string_view variable, bool is_number, std::string_view placeholder,
                      Quoting quoting) {
    if (quoting == Quoting::bare) return fmt::format("\"${{{}}}\"", variable);
    if (quoting == Quoting::escape_quotes) return fmt::format("'\"${{{}}}\"$'", variable);
    if (quoting == Quoting::double_quotes || (quoting == Quoting::arithmetic && is_number)) {
        return fmt::format("${{{}}}", variable);
    }
    throw misplaced(placeholder, quoting);
}

// Whether a shell reads the value as one word, wherever it stands.
bool is_plain(std::string_view value) {
    if (value.starts_with("~/")) value.remove_prefix(1);
    return std::ranges::all_of(value, [](unsigned char byte) {
        return std::isalnum(byte) != 0 || byte > 127 ||
               std::string_view{"_-+.,:/=@%"}.find(static_cast<char>(byte)) !=
                   std::string_view::npos;
    });
}

bool takes_variable(Quoting quoting) {
    return quoting == Quoting::bare || quoting == Quoting::double_quotes ||
           quoting == Quoting::single_quotes || quoting == Quoting::escape_quotes;
}

// Whether the value can be written into the line, at a place that takes no variable.
bool stays_text(std::string_view value, Quoting quoting) {
    return quoting == Quoting::literal_document ? value.find('\n') == std::string_view::npos
                                                : is_plain(value);
}

Error not_plain(const Placeholder& placeholder, std::string_view value) {
    const Error error = misplaced(placeholder.text, placeholder.quoting);
    return {error.kind(), fmt::format("with the value {}, {}", in_quotes(value), error.what()),
            error.hint()};
}

// The line of `sh -c LINE`, with values that stay one word each. The line sets its variables
// itself, since a command such as `env -i`, `sudo` or `docker run` may come before the shell.
class OwnShellLine {
public:
    explicit OwnShellLine(std::string_view line) : line_(line), syntax_(scan_shell_line(line)) {}

    [[nodiscard]] const std::vector<Brace>& braces() const { return syntax_.braces; }

    std::string text_for(const Placeholder& placeholder, const std::string& variable,
                         const std::string& value) {
        const Quoting quoting = placeholder.quoting;
        if (!takes_variable(quoting)) {
            if (stays_text(value, quoting)) return value;
            // `submit` refuses this, but `edit` does not see the values.
            start_ = fmt::format("printf 'rmgr: %s\\n' {} >&2; exit 2\n",
                                 single_quoted(not_plain(placeholder, value).line()));
            return "0";
        }
        // In `echo 1>file`, the number would be a descriptor.
        const bool precedes_redirection =
            line_.substr(placeholder.offset + placeholder.text.size(), 1).find_first_of("<>") == 0;
        if ((!value.empty() && is_plain(value) && !precedes_redirection) || is_command(placeholder))
            return value;
        if (exported_.insert(variable).second)
            start_ += fmt::format("export {}={}; ", variable, single_quoted(value));
        return quoting == Quoting::single_quotes
                   ? fmt::format("'\"${{{}}}\"'", variable)
                   : reference(variable, false, placeholder.text, quoting);
    }

    // This text must come before the line.
    [[nodiscard]] const std::string& start() const { return start_; }

private:
    // Each value is a command in `sh -c {}` and in `sh -c 'cd data && {}'`.
    [[nodiscard]] bool is_command(const Placeholder& placeholder) const {
        return std::ranges::any_of(syntax_.commands, [&](const auto& words) {
            const auto command = without_assignments(words);
            return !command.empty() && command.front().data() == placeholder.text.data() &&
                   command.front().size() == placeholder.text.size();
        });
    }

    std::string_view line_;
    ShellSyntax syntax_;
    std::string start_;
    std::set<std::string> exported_;
};

std::string variable_for(const Placeholder& placeholder, const PlaceholderNames& names) {
    if (placeholder.index < names.parameter_count()) {
        return fmt::format("{}{}{}", value_variable_prefix, placeholder.index + 1,
                           part_variables.at(static_cast<std::size_t>(placeholder.part)));
    }
    if (names.all()[placeholder.index] == position_name)
        return fmt::format("{}POSITION", value_variable_prefix);
    if (placeholder.width == 0) return std::string{task_variable};
    return fmt::format("{}TASK_{}", value_variable_prefix, placeholder.width);
}

// Fills in the placeholders of one task's command.
class CommandFiller {
public:
    CommandFiller(const JobSpec& spec, TaskId task, std::span<const std::string> values)
        : spec_(&spec), task_(task), values_(values), names_(spec, Place::command) {}

    // The line of --shell, whose values travel in `variables`.
    std::string shell_line(const std::string& line, std::vector<std::string>& variables) {
        std::string text = filled(line, scan_shell_line(line).braces);
        for (const auto& [variable, value] : exported_)
            variables.push_back(fmt::format("{}={}", variable, value));
        return text;
    }

    // `is_line`: the word is the line of the user's own `sh -c`.
    std::string word(const std::string& text, bool is_line) {
        if (!is_line || text.find('{') == std::string::npos)
            return filled(text, braces_in_word(text));
        std::string line = filled(text, own_line_.emplace(text).braces());
        line.insert(0, own_line_->start());
        own_line_.reset();
        return line;
    }

    // Whether the line of --each has its place in the command or in the input's name.
    [[nodiscard]] bool places_line() const {
        const std::string input = spec_->input.value_or("");
        return places_line_ || std::ranges::count(names_.all_in(input, braces_in_word(input)), 0U,
                                                  &Placeholder::index) > 0;
    }

    [[nodiscard]] bool fits() const { return bytes_ <= most_command_bytes; }

private:
    std::string filled(const std::string& text, const auto& braces) {
        return substitute(text, braces, names_,
                          [this](const Placeholder& placeholder) { return fill(placeholder); });
    }

    std::string fill(const Placeholder& placeholder) {
        const std::size_t index = placeholder.index;
        const bool is_value = index < names_.parameter_count();
        const bool is_position = !is_value && names_.all()[index] == position_name;
        // As in GNU parallel, `{#}` also keeps the line from being appended.
        places_line_ = places_line_ || is_position || (is_value && index == 0);
        if ((is_value && index >= values_.size()) || !fits()) return std::string{placeholder.text};
        std::string value =
            is_value ? part_of(values_[index], placeholder.part)
                     : fmt::format("{:0{}}", is_position ? position_of(*spec_, task_) : task_,
                                   placeholder.width);
        if (!spec_->shell) {
            bytes_ += value.size();
            if (!own_line_) return value;
            return own_line_->text_for(placeholder, variable_for(placeholder, names_), value);
        }
        const std::string variable = variable_for(placeholder, names_);
        if (variable != task_variable) exported_.emplace(variable, std::move(value));
        return reference(variable, !is_value, placeholder.text, placeholder.quoting);
    }

    const JobSpec* spec_;
    TaskId task_;
    std::span<const std::string> values_;
    PlaceholderNames names_;
    std::size_t bytes_ = 0;
    bool places_line_ = false;
    std::map<std::string, std::string> exported_;
    std::optional<OwnShellLine> own_line_;  // set while that word is filled in
};

}  // namespace

bool expand_command(const JobSpec& spec, TaskId task, std::span<const std::string> values,
                    std::vector<std::string>& command, std::vector<std::string>& variables) {
    command = spec.command;
    if (!spec.array) return true;
    CommandFiller filler{spec, task, values};
    if (spec.shell) {
        command.back() = filler.shell_line(command.back(), variables);
    } else {
        const auto line = line_index(spec);
        for (std::size_t index = 0; index < command.size(); ++index)
            command[index] = filler.word(spec.command[index], index == line);
    }
    if (is_list(spec.parameters) && !values.empty() && !filler.places_line()) {
        if (spec.shell) command.push_back(spec.command.front());  // $0, so that the value is $1
        command.push_back(values.front());
    }
    return filler.fits();
}

void check_values_in_line(const JobSpec& spec,
                          const std::function<std::vector<std::string>(Position)>& values_at) {
    const auto index = line_index(spec);
    if (!index || spec.shell) return;
    const std::string& line = spec.command[*index];
    const PlaceholderNames names{spec, Place::command};
    std::vector<Placeholder> exposed = names.all_in(line, scan_shell_line(line).braces);
    std::erase_if(exposed, [&](const Placeholder& found) {
        return found.doubled || found.index >= names.parameter_count() ||
               takes_variable(found.quoting);
    });
    if (exposed.empty()) return;
    const std::int64_t count = std::min(combinations(spec.parameters), most_checked_tasks);
    for (Position position = 1; position <= count; ++position) {
        const std::vector<std::string> values = values_at(position);
        for (const Placeholder& found : exposed) {
            const std::string value = part_of(values.at(found.index), found.part);
            if (!stays_text(value, found.quoting)) throw not_plain(found, value);
        }
    }
}

}  // namespace rmgr
