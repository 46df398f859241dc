// Parses the text of a config.toml, with errors that name the line and the remedy.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <vector>

#include "cmd/api/config/config_file.hpp"
#include "cmd/api/config/keys.hpp"
#include "cmd/api/config/toml.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/config/config.hpp"
#include "core/job/job.hpp"
#include "exec/system/signal_names.hpp"

namespace rmgr {
namespace {

constexpr std::string_view name_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";

constexpr std::int64_t largest_count = 1'000'000'000;

template <class Value>
concept ListOfTables = std::ranges::range<Value> && HasFields<typename Value::value_type>;

template <class Value>
concept NamedTables = HasFields<typename Value::mapped_type>;

void check_name(std::string_view name) {
    if (!name.empty() && name.size() <= longest_name &&
        name.find_first_not_of(name_letters) == std::string_view::npos)
        return;
    throw Error{ErrorKind::usage, fmt::format("{} cannot be a name", in_quotes(name)),
                "use letters, digits, '.', - and _"};
}

std::pair<std::int64_t, std::int64_t> range_of(std::string_view field) {
    constexpr std::int64_t deepest = 100'000;
    if (field == "cpus") return {0, most_cpus};
    if (field == "priority") return {-highest_priority, highest_priority};
    if (field == "retries") return {0, most_retries};
    if (field == "depth" || field == "promises") return {1, deepest};
    return {field.starts_with("weight") ? 1 : 0, largest_count};
}

// This visitor collects every key of a struct, as `table.key`.
struct KeyList {
    std::string prefix;
    std::vector<std::string> keys;

    template <class Value>
    void operator()(std::string_view field, const Value& value) {
        keys.push_back(prefix + std::string{key_in_file(field)});
        if constexpr (HasFields<Value>) {
            const std::string outer = std::exchange(prefix, keys.back() + '.');
            Value::fields(value, *this);
            prefix = outer;
        } else if constexpr (ListOfTables<Value>) {
            (*this)(field, typename Value::value_type{});
        } else if constexpr (NamedTables<Value>) {
            (*this)(std::string{field} + ".NAME", typename Value::mapped_type{});
        }
    }
};

std::string hint_for(std::string_view prefix, std::string_view key) {
    const Config config;
    KeyList all;
    Config::fields(config, all);
    std::vector<std::string_view> names;
    names.reserve(all.keys.size());
    for (const std::string_view path : all.keys) names.push_back(path.substr(path.rfind('.') + 1));
    std::vector<std::string_view> own;
    for (const std::string_view path : all.keys) {
        if (path.starts_with(prefix) && path.find('.', prefix.size()) == std::string_view::npos)
            own.push_back(path.substr(prefix.size()));
    }
    if (const auto name = nearest(key, own); name && std::ranges::count(names, key) == 0)
        return fmt::format("did you mean {}?", in_quotes(*name));
    const auto name = nearest(key, names);
    if (!name) return "'rmgr config' lists the keys";
    const std::string_view path =
        all.keys.at(static_cast<std::size_t>(std::ranges::find(names, *name) - names.begin()));
    const std::string_view table = path.substr(0, path.size() - name->size());
    if (table.empty()) return fmt::format("did you mean the table [{}]?", *name);
    return fmt::format("did you mean {} under [{}]?", in_quotes(*name),
                       table.substr(0, table.size() - 1));
}

class ConfigTableReader {
public:
    ConfigTableReader(const toml::table& table, std::string_view path, std::string prefix,
                      const std::optional<std::string>& pattern = {})
        : table_(&table),
          path_(path),
          prefix_(std::move(prefix)),
          pattern_(pattern.value_or(prefix_)) {}

    template <HasFields Struct>
    void read_into(Struct& value) {
        Struct::fields(value, *this);
        for (const auto& [key, node] : *table_) {
            if (std::ranges::find(known_, key.str()) != known_.end()) continue;
            throw problem(
                key.source(),
                fmt::format("unknown key {}", in_quotes(prefix_ + std::string{key.str()})),
                hint_for(pattern_, key.str()));
        }
        if constexpr (requires { value.fault(); }) {
            if (const auto fault = value.fault()) {
                const toml::node* node = table_->at_path(fault->key).node();
                throw problem((node != nullptr ? node : table_)->source(),
                              fmt::format("{} {}", fault->key, fault->problem), fault->remedy);
            }
        }
    }

    template <class Value>
    void operator()(std::string_view field, Value& value) {
        const std::string_view key = known_.emplace_back(key_in_file(field));
        const toml::node* node = table_->get(key);
        if (node == nullptr) return;
        if constexpr (HasFields<Value>) {
            if (!node->is_table()) {
                throw problem(node->source(), fmt::format("{} must be a table", key),
                              fmt::format("write [{}] on a line of its own", key));
            }
            ConfigTableReader{*node->as_table(), path_, prefix_ + std::string{key} + '.'}.read_into(
                value);
        } else if constexpr (ListOfTables<Value>) {
            read_tables(*node, prefix_ + std::string{key}, value);
        } else if constexpr (NamedTables<Value>) {
            read_named(*node, std::string{key}, value);
        } else {
            try {
                read(*node, field, value);
            } catch (const Error& error) {
                throw problem(node->source(), fmt::format("{}: {}", key, error.what()),
                              error.hint());
            }
        }
    }

private:
    [[nodiscard]] Error problem(const toml::source_region& where, std::string_view what,
                                std::string hint) const {
        if (path_.empty()) return {ErrorKind::refused, std::string{what}, std::move(hint)};
        return {ErrorKind::refused,
                fmt::format("{}, line {}: {}", printable(path_), where.begin.line, what),
                std::move(hint)};
    }

    template <class Struct>
    void read_tables(const toml::node& node, const std::string& name, std::vector<Struct>& list) {
        if (!node.is_array() || !(node.is_array_of_tables() || node.as_array()->empty())) {
            throw problem(node.source(), fmt::format("{} must be a list of tables", name),
                          fmt::format("start each with [[{}]] on a line of its own", name));
        }
        for (const toml::node& entry : *node.as_array()) {
            Struct value;
            ConfigTableReader{*entry.as_table(), path_, name + '.'}.read_into(value);
            try {
                value.check(list);
            } catch (const Error& error) {
                throw problem(entry.source(), error.what(), error.hint());
            }
            list.push_back(std::move(value));
        }
    }

    template <class Struct>
    void read_named(const toml::node& node, const std::string& key,
                    std::map<std::string, Struct>& named) {
        const auto require_table = [&](const toml::node& entry) {
            if (entry.is_table()) return entry.as_table();
            throw problem(entry.source(), fmt::format("each of the {} is a table with a name", key),
                          fmt::format("start each with [{}.NAME] on a line of its own", key));
        };
        for (const auto& [name, entry] : *require_table(node)) {
            const toml::table* table = require_table(entry);
            try {
                check_name(name.str());
            } catch (const Error& error) {
                throw problem(name.source(), error.what(), error.hint());
            }
            ConfigTableReader{*table, path_, fmt::format("{}.{}.", key, name.str()), key + ".NAME."}
                .read_into(named[std::string{name.str()}]);
        }
    }

    // A bare number becomes text, so that the parsers can say that it lacks a unit.
    static std::string text_of(const toml::node& node) {
        if (const auto number = node.value_exact<std::int64_t>()) return std::to_string(*number);
        if (const auto text = node.value_exact<std::string>()) return *text;
        throw Error{ErrorKind::usage, "this must be text", "put it in double quotes"};
    }

    static bool is_no_limit(const toml::node& node, std::string_view field) {
        return (field.starts_with("max_") || field.starts_with("memory_per_") ||
                field.starts_with("log_size")) &&
               text_of(node) == "0";
    }

    static void read(const toml::node& node, std::string_view /*field*/, std::string& value) {
        value = text_of(node);
    }

    static void read(const toml::node& node, std::string_view field, std::int64_t& value) {
        if (field.ends_with(bytes_suffix)) {
            value = is_no_limit(node, field) ? 0 : parse_size(text_of(node));
            return;
        }
        if (field.ends_with("_signal")) {
            value = parse_signal(text_of(node));
            return;
        }
        const auto [least, most] = range_of(field);
        value = node.value_exact<std::int64_t>().value_or(least - 1);
        if (value < least || value > most) {
            throw Error{ErrorKind::usage,
                        node.is_integer() ? "this is out of range" : "this must be a whole number",
                        fmt::format("give one from {} to {}, without quotes", least, most)};
        }
    }

    static void read(const toml::node& node, std::string_view field, double& fraction) {
        fraction = node.value_or(-1.0);
        if (field == "max_load") {
            if (fraction > 0 && fraction <= most_cpus) return;
            throw Error{ErrorKind::usage, "this must be a number of CPUs",
                        "give one above 0, such as 0.5"};
        }
        if (fraction >= 0 && fraction <= 1) return;
        throw Error{ErrorKind::usage, "this must be a fraction",
                    "give one from 0 to 1, such as 0.5"};
    }

    static void read(const toml::node& node, std::string_view /*field*/,
                     std::vector<std::string>& words) {
        if (!node.is_array())
            throw Error{ErrorKind::usage, "this must be a list", R"(write it like ["one", "two"])"};
        words.clear();
        for (const toml::node& word : *node.as_array()) words.push_back(text_of(word));
    }

    static void read(const toml::node& node, std::string_view /*field*/, bool& value) {
        if (!node.is_boolean())
            throw Error{ErrorKind::usage, "this must be true or false", "leave out any quotes"};
        value = node.value_or(false);
    }

    static void read(const toml::node& node, std::string_view field, Counts& counts) {
        if (!node.is_table())
            throw Error{ErrorKind::usage, "this must be a table", "write it like { matlab = 2 }"};
        for (const auto& [name, count] : *node.as_table()) {
            check_name(name.str());
            read(count, field, counts[std::string{name.str()}]);
        }
    }

    static void read(const toml::node& node, std::string_view field, Duration& value) {
        value = is_no_limit(node, field) ? Duration{} : parse_duration(text_of(node));
    }

    template <NamedEnum Enum>
    static void read(const toml::node& node, std::string_view /*field*/, Enum& value) {
        const auto known = from_name<Enum>(lower_case(text_of(node)));
        if (!known) {
            const auto all = names(value);
            const std::vector<std::string> choices(all.begin(), all.end());
            throw Error{ErrorKind::usage, fmt::format("{} is not known", in_quotes(text_of(node))),
                        "choose from " + join(choices, ", ")};
        }
        value = *known;
    }

    template <class Value>
    static void read(const toml::node& node, std::string_view field, std::optional<Value>& value) {
        read(node, field, value.emplace());
        if (field == "max_time_s" && value == Value{}) value.reset();
    }

    const toml::table* table_;
    std::string_view path_;
    std::string prefix_;
    // This is `prefix_` with NAME in place of each name that the user chose.
    std::string pattern_;
    std::vector<std::string_view> known_;
};

}  // namespace

Config parse_config(std::string_view text, std::string_view path, const Config& defaults) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
        throw Error{ErrorKind::refused, fmt::format("{} is in UTF-16", printable(path)),
                    "save it as UTF-8"};
    }
    try {
        Config config = defaults;
        ConfigTableReader{toml::parse(text), path, ""}.read_into(config);
        config.policies.grace = config.limits.grace;
        for (auto& [name, queue] : config.policies.queues) {
            // CONT is a safe default, because it has no effect unless the program handles it.
            if (queue.preempt && !queue.preempt_signal)
                queue.preempt_signal = queue.preempt == Preemption::requeue ? SIGTERM : SIGCONT;
        }
        return config;
    } catch (const toml::parse_error& error) {
        throw Error{ErrorKind::refused,
                    fmt::format("{}, line {}: {}", printable(path), error.source().begin.line,
                                printable(error.description())),
                    "it must be TOML, as in: memory = \"16G\""};
    }
}

}  // namespace rmgr
