#include "cmd/api/job/job_lines.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/options/job_options.hpp"
#include "cmd/io/json.hpp"
#include "core/base/text.hpp"
#include "core/shell/shell_line.hpp"

namespace rmgr {
namespace {

constexpr std::string_view exact_suffix = "_base64";
constexpr const char* example = R"(write one object on each line, like {"command": ["gzip", "a"]})";

Error unknown_key(std::string_view key, const std::string& name) {
    std::vector<std::string_view> known{"command", "shell"};
    for (const OptionSpec& setting : all_settings()) known.push_back(setting.name);
    std::string meant{nearest(name, known).value_or("")};
    if (name == "cmd" || name == "args" || name == "argv") meant = "command";
    std::ranges::replace(meant, '-', '_');
    return {ErrorKind::usage, fmt::format("there is no key {}", in_quotes(key)),
            meant.empty() ? "the keys are the options in 'rmgr submit --help', and command"
                          : fmt::format("did you mean '{}'?", meant)};
}

// Each member of an object becomes NAME=VALUE, and a list inside it becomes A,B.
std::vector<std::string> texts_of(JsonValue value) {
    std::vector<std::string> texts;
    if (value.is_list()) {
        for (const JsonValue element : value.elements()) texts.push_back(element.spelling());
    } else if (value.is_object()) {
        for (const JsonValue member : value.members()) {
            std::vector<std::string> parts;
            for (const JsonValue part :
                 member.is_list() ? member.elements() : std::vector{member}) {
                parts.push_back(part.spelling());
            }
            texts.push_back(fmt::format("{}={}", member.key(), join(parts, ",")));
        }
    } else {
        texts.push_back(value.spelling());
    }
    return texts;
}

std::vector<std::string> exact_texts_of(JsonValue object, JsonValue member, std::string_view key) {
    std::vector<std::string> texts(1);
    const JsonReader reader{object};
    if (member.is_list()) {
        reader(key, texts);
    } else {
        reader(key, texts.front());
    }
    return texts;
}

void take_member(JobLine& line, JsonValue object, JsonValue member) {
    std::string_view key = member.key();
    const bool exact = key.ends_with(exact_suffix);
    if (exact) key.remove_suffix(exact_suffix.size());
    if (member.is_null() || (!exact && object.member(key, exact_suffix))) return;
    std::vector<std::string> texts = exact ? exact_texts_of(object, member, key) : texts_of(member);
    if (key == "command") {
        if (!member.is_list()) {
            throw Error{ErrorKind::usage, "'command' must be a list of words",
                        R"(write ["gzip", "a"], or give the line as "shell")"};
        }
        if (!line.command.empty()) {
            throw Error{ErrorKind::usage, "the line has 'command' twice",
                        "write one object for each job"};
        }
        line.command = std::move(texts);
        return;
    }
    std::string name{key};
    std::ranges::replace(name, '_', '-');
    const OptionSpec* setting = find_setting(name);
    if (setting == nullptr && name != "shell") throw unknown_key(key, name);
    if (name == "each" || name == "table") {
        throw Error{ErrorKind::usage, fmt::format("a line cannot have {}", in_quotes(key)),
                    "submit that array by itself"};
    }
    if (name == "shell" && !member.is_text()) throw member.mismatch("the line to run");
    if (setting != nullptr && setting->form != Form::flag && member.is_boolean()) {
        throw Error{ErrorKind::usage, fmt::format("{} is not a flag", in_quotes(key)),
                    fmt::format("give it a value: {}", setting->value)};
    }
    if (name == "array") texts = {join(texts, ",")};
    if (setting != nullptr && setting->form != Form::repeated && name != "array" &&
        (member.is_list() || member.is_object())) {
        throw member.mismatch("a single value");
    }
    if (name == "name" && !texts.front().empty()) {
        line.name = std::move(texts.front());
    } else if (!texts.empty()) {
        std::ranges::move(texts, std::back_inserter(line.options.options[name]));
    }
}

JsonDocument parse_object(std::string_view text) {
    if (text.size() > longest_line) {
        throw Error{ErrorKind::usage, "the line is too long",
                    fmt::format("the limit is {}", format_size(longest_line))};
    }
    try {
        JsonDocument document{text};
        if (!document.root().is_object()) throw document.root().mismatch("an object");
        return document;
    } catch (const Error& error) {
        if (!error.hint().empty()) throw;
        if (trim(text).starts_with('[') || trim(text) == "{") {
            throw Error{ErrorKind::usage, "this starts a list, or an object of several lines",
                        "write one object on each line, as jq -c '.[]' does for a list"};
        }
        const bool is_text = printable(text).find("\\x") == std::string::npos;
        throw Error{ErrorKind::usage, error.what(), is_text ? example : "write it as UTF-8 text"};
    }
}

}  // namespace

JobLine parse_job_line(std::string_view text) {
    return job_line_of(parse_object(text).root());
}

JobLine job_keys_of(JsonValue object) {
    JobLine line;
    for (const JsonValue member : object.members()) take_member(line, object, member);
    if (auto shell = only_value(line.options, "shell")) {
        line.options.options.erase("shell");
        if (!line.command.empty()) {
            throw Error{ErrorKind::usage, "the line has both 'command' and 'shell'",
                        "give one of them"};
        }
        line.shell = true;
        if (!trim(*shell).empty()) {
            line.command = shell_command(std::move(*shell));
        }
    }
    return line;
}

JobLine job_line_of(JsonValue object) {
    JobLine line = job_keys_of(object);
    if (line.command.empty() || line.command.front().empty()) {
        throw Error{ErrorKind::usage, "the job has no command",
                    R"(give it one, like {"command": ["gzip", "a"]})"};
    }
    return line;
}

}  // namespace rmgr
