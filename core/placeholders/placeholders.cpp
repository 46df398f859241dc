#include "core/placeholders/placeholders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace rmgr {
namespace {

using Names = std::vector<std::string_view>;

constexpr auto names_in_paths = name_list("id", "task", "name", "serial", "node", "restarts");
constexpr std::int64_t widest_number = 20;
constexpr std::int64_t most_checked_tasks = 1'000'000;

constexpr std::string_view position_name = "#";
constexpr std::string_view task_variable = "RM_TASK_ID";
// By `Part`.
constexpr auto part_marks = name_list("", ".", "/", "//", "/.");
constexpr auto part_variables = name_list("", "_STEM", "_BASE", "_FOLDER", "_BASE_STEM");

std::string_view without_extension(std::string_view path) {
    const std::size_t dot = path.find_last_of("./");
    return dot != std::string_view::npos && path[dot] == '.' ? path.substr(0, dot) : path;
}

// As dirname(1).
std::string_view folder_of(std::string_view path) {
    const auto without_slashes = [](std::string_view text) {
        return text.substr(0, text.find_last_not_of('/') + 1);
    };
    const std::string_view name = without_slashes(path);
    const std::string_view folder = without_slashes(name.substr(0, name.rfind('/') + 1));
    if (!folder.empty()) return folder;
    return path.starts_with('/') ? "/" : ".";
}

std::string part_of(std::string_view value, Part part) {
    if (part == Part::folder) value = folder_of(value);
    if (part == Part::base || part == Part::base_stem) value = base_name(value);
    if (part == Part::stem || part == Part::base_stem) value = without_extension(value);
    return std::string{value};
}

// Only our own numbers can be padded.
std::size_t take_width(std::string_view& name) {
    const std::size_t colon = name.find(':');
    if (colon == std::string_view::npos ||
        std::ranges::count(name_list("id", "task", "serial", "restarts"), name.substr(0, colon)) ==
            0)
        return 0;
    const auto width = parse_integer(name.substr(colon + 1));
    if (width < 1 || width > widest_number) return 0;
    name = name.substr(0, colon);
    return static_cast<std::size_t>(*width);
}

// `replacement` is called with each placeholder.
std::string substitute(std::string_view text, const std::vector<Brace>& braces,
                       const PlaceholderNames& names, const auto& replacement) {
    std::string result;
    std::size_t copied = 0;
    for (const Placeholder& found : names.all_in(text, braces)) {
        result += text.substr(copied, found.offset - copied);
        if (found.doubled) {
            result += found.text.substr(1, found.text.size() - 2);
        } else {
            result += replacement(found);
        }
        copied = found.offset + found.text.size();
    }
    return result += text.substr(copied);
}

std::string with_braces_doubled(std::string_view text, const PlaceholderNames& names) {
    std::vector<Brace> braces = braces_in_word(text);
    std::erase_if(braces,
                  [&](const Brace& brace) { return text.substr(brace.offset).starts_with("{{"); });
    return substitute(text, braces, names, [](const Placeholder& placeholder) {
        return fmt::format("{{{}}}", placeholder.text);
    });
}

Position position_of(const JobSpec& spec, TaskId task) {
    return spec.numbering().position_of(task).value_or(task);
}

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

std::string single_quoted(std::string_view text) {
    std::string word = "'";
    for (const char byte : text) word += byte == '\'' ? std::string{"'\\''"} : std::string{byte};
    return word + '\'';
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
            // The submit refuses this, but `edit` does not see the values.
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

    // What must come before the line.
    [[nodiscard]] const std::string& start() const { return start_; }

private:
    // As in `sh -c {}` and `sh -c 'cd data && {}'`, where each value is a command.
    [[nodiscard]] bool is_command(const Placeholder& placeholder) const {
        return std::ranges::any_of(syntax_.commands, [&](const Names& words) {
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

std::string as_file_name(std::string name) {
    std::ranges::replace(name, '/', '_');
    return name == "." || name == ".." ? "_" : name;
}

}  // namespace

std::pair<std::string_view, Part> split_part(std::string_view name) {
    for (const Part part : {Part::base_stem, Part::folder, Part::base, Part::stem}) {
        const std::string_view mark = part_marks.at(static_cast<std::size_t>(part));
        if (name.ends_with(mark)) return {name.substr(0, name.size() - mark.size()), part};
    }
    return {name, Part::whole};
}

std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

// The jobs of other systems have only the names that their translation uses.
PlaceholderNames::PlaceholderNames(const JobSpec& spec, Place place)
    : names_(parameter_names(spec.parameters)),
      parameter_count_(names_.size()),
      place_(place),
      has_parts_(!spec.dialect) {
    if (place == Place::file) {
        names_.insert(names_.end(), names_in_paths.begin(), names_in_paths.end());
    } else {
        names_.emplace_back("task");
    }
    if (has_parts_) names_.push_back(position_name);
}

std::optional<Placeholder> PlaceholderNames::at(std::string_view text) const {
    const std::size_t close = text.substr(0, longest_name + 5).find('}');
    if (close == std::string_view::npos) return std::nullopt;
    const bool doubled = text.starts_with("{{") && text.substr(close).starts_with("}}");
    Placeholder found{.text = text.substr(0, close + (doubled ? 2 : 1)), .doubled = doubled};
    std::string_view name = text.substr(0, close).substr(doubled ? 2 : 1);
    if (place_ == Place::file || (has_parts_ && name.starts_with("task:")))
        found.width = take_width(name);
    const auto find = [&] {
        found.index = static_cast<std::size_t>(
            std::ranges::find_if(names_, [&](auto one) { return same_name(one, name); }) -
            names_.begin());
        return found.index;
    };
    if (find() < parameter_count_ && found.width > 0 && place_ == Place::command)
        return std::nullopt;
    if (found.index < names_.size()) return found;
    std::tie(name, found.part) = split_part(name);
    if (has_parts_ && found.part != Part::whole && find() < parameter_count_) return found;
    return std::nullopt;
}

std::vector<Placeholder> PlaceholderNames::all_in(std::string_view text,
                                                  const std::vector<Brace>& braces) const {
    std::vector<Placeholder> all;
    for (const Brace& brace : braces) {
        if (!all.empty() && brace.offset < all.back().offset + all.back().text.size()) continue;
        auto found = at(text.substr(brace.offset));
        if (!found) continue;
        found->offset = brace.offset;
        found->quoting = brace.quoting;
        all.push_back(*found);
    }
    return all;
}

std::vector<Brace> braces_in_word(std::string_view word) {
    std::vector<Brace> braces;
    for (std::size_t at = word.find('{'); at < word.size(); at = word.find('{', at + 1)) {
        if (at == 0 || word[at - 1] != '$') braces.push_back({at});
    }
    return braces;
}

std::optional<std::size_t> line_index(const JobSpec& spec) {
    if (spec.shell) return spec.command.size() - 1;
    return spec.dialect ? std::nullopt : shell_line_index(spec.command);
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

namespace {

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

std::string built_in_for_file(std::string_view name, const Placeholder& placeholder,
                              const JobSpec& spec, std::optional<JobId> job, TaskId task,
                              const Run& run) {
    const auto padded = [&](std::int64_t number) {
        return fmt::format("{:0{}}", number, placeholder.width);
    };
    if (name == "name") return as_file_name(spec.name);
    if (name == "task") return padded(task);
    if (name == position_name) return padded(position_of(spec, task));
    if (name == "restarts") return padded(run.attempt - 1);
    if (name == "node" && run.node) return as_file_name(*run.node);
    if (name == "node" || !job) return std::string{placeholder.text};
    if (name == "id") return padded(*job);
    return padded(serial_at(spec, *job, spec.numbering().position_of(task).value_or(0)));
}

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

std::string expand_file(std::string_view pattern, FileUse use, const JobSpec& spec,
                        std::optional<JobId> job, TaskId task, std::span<const std::string> values,
                        const Run& run) {
    const PlaceholderNames names{spec, Place::file};
    std::size_t filled = 0;
    const auto fill = [&](const Placeholder& placeholder) {
        const std::size_t index = placeholder.index;
        // It is too long to be opened by now.
        if (filled > longest_path) return std::string{};
        if (index < values.size()) filled += values[index].size();
        if (index >= names.parameter_count()) {
            std::string text =
                built_in_for_file(names.all()[index], placeholder, spec, job, task, run);
            filled += text.size();
            return text;
        }
        if (index >= values.size()) return std::string{placeholder.text};
        std::string value = part_of(values[index], placeholder.part);
        if (use == FileUse::input || (placeholder.offset == 0 && !value.empty())) return value;
        return value.empty() ? std::string{"_"} : as_file_name(std::move(value));
    };
    std::string path = substitute(pattern, braces_in_word(pattern), names, fill);
    if (path.starts_with('/')) return path;
    return spec.cwd + (spec.cwd.ends_with('/') ? "" : "/") + path;
}

std::string literal_word(std::string_view text, const JobSpec& spec) {
    if (!spec.array) return std::string{text};
    return with_braces_doubled(text, {spec, Place::command});
}

std::string literal_path(std::string_view text, const JobSpec& spec) {
    return with_braces_doubled(text, {spec, Place::file});
}

}  // namespace rmgr
