#include "cmd/config/config.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <vector>

#define TOML_ENABLE_FORMATTERS 0  // NOLINT(*-macro-usage): the library's own switch
#include <toml++/toml.h>

#include "cmd/config/keys.hpp"
#include "cmd/wire/network.hpp"
#include "core/error.hpp"
#include "core/job/job.hpp"
#include "core/text.hpp"
#include "exec/ownership.hpp"
#include "exec/signal_names.hpp"
#include "exec/system.hpp"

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
    if (field == "depth" || field == "reservations") return {1, deepest};
    return {field.starts_with("weight") ? 1 : 0, largest_count};
}

// Every key that a struct takes, as `table.key`.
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

class TableReader {
public:
    TableReader(const toml::table& table, std::string_view path, std::string prefix,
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
            TableReader{*node->as_table(), path_, prefix_ + std::string{key} + '.'}.read_into(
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
            TableReader{*entry.as_table(), path_, name + '.'}.read_into(value);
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
            TableReader{*table, path_, fmt::format("{}.{}.", key, name.str()), key + ".NAME."}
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
        return (field.starts_with("max_") || field.starts_with("memory_per_")) &&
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
    std::string pattern_;  // the same, with NAME for a name of the user's
    std::vector<std::string_view> known_;
};

std::optional<Fault> fault_in_site(const std::string& name, const SiteSettings& site,
                                   const std::string& own_site) {
    // Its pilots' nodes are named after it.
    constexpr std::size_t longest = 40;
    const std::string key = "sites." + name;
    if (name.size() > longest || name.find_first_of("-.") == 0)
        return Fault{key, "has a name that no node can",
                     "start it with a letter, and keep it to 40"};
    if (lower_case(name) == lower_case(own_site))
        return Fault{key, "has the name of this machine's own site", "choose another"};
    try {
        if (site.broker && Address::parse(*site.broker).host.empty())
            return Fault{key + ".broker", "names no host", "write HOST:PORT"};
    } catch (const Error& error) {
        return Fault{key + ".broker", std::string{"is wrong: "} + error.what(), error.hint()};
    }
    return std::nullopt;
}

}  // namespace

std::optional<Fault> Config::fault() const {
    // The longest message of an ordinary submit, with room to spare.
    constexpr Bytes least_request = 2 * mib;
    for (const auto& [key, path] : {std::pair{"hooks.prolog", hooks.prolog},
                                    {"hooks.epilog", hooks.epilog},
                                    {"limits.tmp_dir", limits.tmp_dir}}) {
        if (path && !path->starts_with('/'))
            return Fault{key, "is no full path", "start it with /"};
    }
    if (access.admin_group && (access.admin_group->empty() || access.admin_group->starts_with('@')))
        return Fault{"access.admin_group", "is no group's name", "give the name alone, with no @"};
    if (pool.lease < std::chrono::seconds{2} || pool.lease > std::chrono::days{30})
        return Fault{"pool.lease", "is out of range", "give from 2s to 30d"};
    try {
        if (pool.listen) Address::parse(*pool.listen);
    } catch (const Error& error) {
        return Fault{"pool.listen", std::string{"is wrong: "} + error.what(), error.hint()};
    }
    if (hooks.time == Duration{})
        return Fault{"hooks.time", "is zero", R"(give a limit such as "5m")"};
    if (limits.memory_per_cpu > 0 && limits.memory_per_cpu < least_memory)
        return Fault{"limits.memory_per_cpu", "is under 1M", "give more, or 0 for none"};
    if (access.max_request > 0 && access.max_request < least_request)
        return Fault{"access.max_request", "is under 2M", "--stream needs that much"};
    for (const auto& [name, site] : sites) {
        if (auto found = fault_in_site(name, site, worker.site)) return found;
    }
    return policies.fault();
}

NodeSettings settings_of(const Config& config) {
    const Config::Resources& given = config.resources;
    return {given.cpus,   given.memory,  given.counted, given.gpus,     config.limits.tmp_dir,
            config.hooks, config.worker, config.offer,  given.only_gpus};
}

Config parse_config(std::string_view text, std::string_view path, const Config& defaults) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
        throw Error{ErrorKind::refused, fmt::format("{} is in UTF-16", printable(path)),
                    "save it as UTF-8"};
    }
    try {
        Config config = defaults;
        TableReader{toml::parse(text), path, ""}.read_into(config);
        config.policies.grace = config.limits.grace;
        for (auto& [name, queue] : config.policies.queues) {
            // CONT does nothing to a program that does not ask for it.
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

Config load_config(const std::string& path, const Config& defaults) {
    const UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    if (!file && (errno == ENOENT || errno == ENOTDIR)) return defaults;
    struct stat status{};
    if (file && ::fstat(file.get(), &status) == 0 &&
        (!S_ISREG(status.st_mode) || std::cmp_greater(status.st_size, largest_config))) {
        throw Error{
            ErrorKind::refused, fmt::format("{} is no config file", printable(path)),
            fmt::format("it must be a plain file of at most {}", format_size(largest_config))};
    }
    const auto text = file ? read_all(file.get()) : std::nullopt;
    if (!text) {
        const int code = errno;
        throw system_failure("cannot read " + printable(path), code);
    }
    return parse_config(*text, path, defaults);
}

Config load_config(const Instance& instance) {
    Config defaults;
    if (instance.shared) {
        defaults.limits.cpu = CpuLimit::hard;
        defaults.limits.memory_per_cpu.reset();
    }
    return load_config(instance.config, defaults);
}

Config load_trusted_config(const Instance& instance, uid_t service) {
    const auto check = [&](const std::optional<std::string>& path) {
        const auto how = instance.shared && path ? open_to_others(*path, service) : std::nullopt;
        if (!how) return;
        throw Error{ErrorKind::refused,
                    fmt::format("{} cannot be trusted: {}", printable(*path), *how),
                    "whoever can change it could act as every user, so let only root write to it"};
    };
    check(instance.config);
    std::optional<ActingAs> acting;
    if (instance.shared && service != 0 && ::geteuid() == 0) acting.emplace(service);
    if (instance.shared && ::faccessat(AT_FDCWD, instance.config.c_str(), R_OK, AT_EACCESS) != 0 &&
        errno == EACCES) {
        throw Error{
            ErrorKind::refused,
            fmt::format("{} cannot read {}", user_name_of(::geteuid()), printable(instance.config)),
            "it holds no secret, so run: chmod a+r " + shell_word(instance.config)};
    }
    Config config = load_config(instance);
    check(config.hooks.prolog);
    check(config.hooks.epilog);
    return config;
}

}  // namespace rmgr
