// Writes a Config as TOML.
#include <fmt/core.h>

#include "cmd/api/config/config_file.hpp"
#include "cmd/api/config/keys.hpp"
#include "cmd/io/json.hpp"
#include "core/base/text.hpp"
#include "core/config/config.hpp"
#include "exec/system/signal_names.hpp"

namespace rmgr {
namespace {

std::string key_text(const std::string& name) {
    return name.find('.') == std::string::npos ? name : '"' + name + '"';
}

struct TomlWriter {
    std::string text;
    std::string table;
    std::string_view unset = "is detected";

    // A size is written with a large unit only if that loses no precision.
    void operator()(std::string_view field, std::int64_t value) {
        if (field.ends_with("_signal")) {
            const std::string name = signal_name(value);
            quoted_line(field, name.starts_with("SIG") ? name : std::to_string(value));
            return;
        }
        if (!field.ends_with(bytes_suffix)) {
            line(field, std::to_string(value));
            return;
        }
        const bool exact = parse_size(format_size(value)) == value;
        quoted_line(field, exact ? format_size(value) : fmt::format("{}B", value));
    }
    void operator()(std::string_view field, const std::string& value) {
        line(field, to_json(value));  // TOML accepts JSON's escapes.
    }
    void operator()(std::string_view field, const std::vector<std::string>& words) {
        line(field, to_json(words));
    }
    void operator()(std::string_view field, double value) { line(field, to_json(value)); }
    void operator()(std::string_view field, bool value) { line(field, value ? "true" : "false"); }
    void operator()(std::string_view field, const Counts& counts) {
        std::vector<std::string> entries;
        for (const auto& [name, count] : counts)
            entries.push_back(fmt::format("{} = {}", key_text(name), count));
        line(field, entries.empty() ? "{}" : "{ " + join(entries, ", ") + " }");
    }
    void operator()(std::string_view field, Duration value) {
        const bool exact = parse_duration(format_duration(value)) == value;
        quoted_line(field, exact ? format_duration(value)
                                 : fmt::format("{}ms", value / std::chrono::milliseconds{1}));
    }
    void operator()(std::string_view field, NamedEnum auto value) {
        quoted_line(field, name_of(value));
    }
    template <class Value>
    void operator()(std::string_view field, const std::optional<Value>& value) {
        if (value) return (*this)(field, *value);
        text += fmt::format("# {} {}\n", key_in_file(field), unset);
    }
    template <HasFields Struct>
    void operator()(std::string_view field, const Struct& value) {
        text += fmt::format("{}[{}]\n", text.empty() ? "" : "\n", field);
        table = field;
        unset = field == "resources" || field == "limits" ? "is detected" : "is not given";
        Struct::fields(value, *this);
    }
    template <HasFields Struct>
    void operator()(std::string_view field, const std::vector<Struct>& list) {
        for (const Struct& value : list) {
            TomlWriter entry{.text = fmt::format("\n[[{}.{}]]\n", table, field),
                             .unset = "is not given"};
            Struct::fields(value, entry);
            text += entry.text;
        }
    }

    template <HasFields Struct>
    void operator()(std::string_view field, const std::map<std::string, Struct>& named) {
        unset = "is not given";
        for (const auto& [name, value] : named)
            (*this)(fmt::format("{}.{}", field, key_text(name)), value);
    }

    void line(std::string_view field, std::string_view value) {
        text += fmt::format("{} = {}\n", key_in_file(field), value);
    }
    void quoted_line(std::string_view field, std::string_view value) {
        line(field, fmt::format("\"{}\"", value));
    }
};

}  // namespace

std::string to_toml(const Config& config) {
    TomlWriter writer;
    Config::fields(config, writer);
    return writer.text;
}

}  // namespace rmgr
