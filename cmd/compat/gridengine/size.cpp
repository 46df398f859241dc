// Translates the resources of a Grid Engine job. A slot is a CPU, and memory is given per slot.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <csignal>
#include <map>

#include "cmd/api/options/option_values.hpp"
#include "cmd/compat/gridengine/job.hpp"
#include "cmd/io/json.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::gridengine {
namespace {

using namespace std::chrono_literals;

// A smaller size must be a number of megabytes that was written without its unit.
constexpr Bytes least_believable = 16 * mib;
constexpr Duration notice = 60s;
constexpr auto memory_names = name_list(
    "h_vmem", "s_vmem", "h_rss", "s_rss", "h_data", "s_data", "mem_free", "mf", "virtual_free",
    "vf", "m_mem_free", "mem", "memory", "tmem", "ram", "ram_free", "mem_req", "mem_token");

std::optional<Duration> parse_time(std::string_view text) {
    if (lower_case(text) == "infinity") return std::nullopt;
    const std::vector<std::string_view> fields = split(text, ':');
    std::int64_t seconds = 0;
    for (const std::string_view field : fields) {
        const auto number = field.empty() ? 0 : parse_integer(field);
        if (number < 0 || number > seconds_of(longest_duration) ||
            (fields.size() != 1 && fields.size() != 3))
            throw Error{ErrorKind::usage, in_quotes(text) + " is not a time",
                        "give seconds, or HOURS:MINUTES:SECONDS"};
        seconds = (60 * seconds) + *number;
    }
    return 1s * std::min(seconds, seconds_of(longest_duration));
}

// A lower-case unit counts in powers of 1000, and an upper-case one in powers of 1024.
Bytes parse_memory(std::string_view text) {
    if (lower_case(text) == "infinity") return 0;
    double number = 0;
    const auto [rest, failure] = std::from_chars(text.begin(), text.end(), number);
    const std::string_view unit{rest, text.end()};
    const std::size_t power =
        unit.empty() ? 0 : std::string_view{"bkmgt"}.find(lower_case(unit).front());
    if (failure == std::errc{} && power != std::string_view::npos &&
        (unit.size() < 2 || lower_case(unit.substr(1)) == "b")) {
        number *= std::pow(!unit.empty() && unit.front() >= 'a' ? 1000 : 1024, power);
        if (number >= 0 && number <= static_cast<double>(largest_size))
            return static_cast<Bytes>(number);
    }
    throw Error{ErrorKind::usage, in_quotes(text) + " is not a size", "write it like 512M or 4G"};
}

// For a range of slots, the job gets as many as the largest machine has.
std::int64_t slots_of(Translation& job, std::string_view text) {
    std::int64_t least = most_cpus;
    std::int64_t most = 1;
    for (const std::string_view range : split(text, ',')) {
        const std::string_view low = range.substr(0, range.find('-'));
        const std::string_view high = range.substr(range.find('-') + 1);
        least = std::min(least, low.empty() && !high.empty() ? 1 : parse_number(low, 1, most_cpus));
        most = std::max(most, high.empty() ? most_cpus : parse_number(high, least, most_cpus));
    }
    return least == most ? least : std::clamp(job.target->offer().most_cpus, least, most);
}

bool may_span_machines(std::string_view environment) {
    const std::string name = lower_case(environment);
    return std::ranges::any_of(
        name_list("mpi", "orte", "dist", "fill", "round", "dc"),
        [&](std::string_view part) { return name.find(part) != std::string::npos; });
}

void take_hosts(Translation& job, const std::string& value, const std::string& what) {
    const bool avoids = value.starts_with('!');
    std::string plain = value;
    std::erase_if(plain, [](char byte) { return byte == '!' || byte == '(' || byte == ')'; });
    std::ranges::replace(plain, '&', '|');
    Words hosts;
    for (const std::string& node : job.target->offer().nodes) {
        if (std::ranges::any_of(list_items(plain, '|'), [&](const std::string& pattern) {
                return matches_pattern(pattern, node);
            }))
            hosts.push_back(node);
    }
    if (hosts.empty()) job.ignore(what, "there is no such machine");
    job.require_hosts(hosts, avoids);
}

void take_other(Translation& job, const std::string& name, const std::string& value,
                std::int64_t slots, const std::string& what) {
    const auto count = parse_integer(value);
    const bool is_true = value == "1" || lower_case(value) == "true";
    if (std::ranges::count(job.target->offer().counted, name) == 0 && job.target->has_label(name) &&
        (is_true || !count)) {
        job.require(is_true ? fmt::format("{0} in labels || {0} in features", to_json(name))
                            : to_json(name + '=' + value) + " in labels");
    } else {
        job.use(name, std::min(count.value_or(1), most_cpus) * slots, what);
    }
}

void take_resource(Translation& job, const std::string& name, const std::string& value,
                   std::int64_t slots) {
    Request& request = job.request();
    const std::string what = fmt::format("-l {}={}", name, value);
    const auto is = [&](auto... names) { return ((name == names) || ...); };
    if (std::ranges::count(memory_names, name) > 0) {
        const Bytes size = parse_memory(value);
        if (size > 0 && size < least_believable)
            job.ignore(what, "it is too small for any program");
        if (size >= least_believable)
            request.memory =
                std::max(request.memory.value_or(0), std::min(size, largest_size / slots) * slots);
    } else if (is("h_cpu", "s_cpu")) {
        if (const auto each = parse_time(value))
            request.cpu_time = std::max(request.cpu_time.value_or(0s),
                                        std::min(*each, longest_duration / slots) * slots);
    } else if (is("gpu", "gpus", "ngpus", "gpu_card", "cuda", "nvidia_gpus")) {
        request.gpus = lower_case(value) == "true"
                           ? 1
                           : parse_number(lower_case(value) == "false" ? "0" : value, 0, most_cpus);
    } else if (is("exclusive", "excl")) {
        request.exclusive = value == "1" || lower_case(value) == "true";
    } else if (is("h", "hostname")) {
        take_hosts(job, value, what);
    } else if (is("q", "qname")) {
        job.choose_queue(value, what);
    } else if (!is("slots", "h_rt", "s_rt")) {
        take_other(job, name, value, slots, what);
    }
}

// The soft limit only warns. Without a hard limit, the job ends one minute after the warning.
void take_times(Request& request, std::optional<Duration> hard, std::optional<Duration> soft,
                bool notifies) {
    request.time_limit = hard;
    if (soft && !hard) request.time_limit = std::min(*soft + notice, longest_duration);
    if (soft > 0s && soft < request.time_limit) {
        request.warn_signal = SIGUSR1;
        request.warn_before = *request.time_limit - *soft;
    } else if (notifies && hard) {
        request.time_limit = std::min(*hard + notice, longest_duration);
        request.warn_signal = SIGUSR2;
        request.warn_before = notice;
    }
    if (request.warn_signal) request.warn_reach = SignalReach::tree;
}

void bind(Translation& job, Unit unit, std::int64_t count) {
    Request& request = job.request();
    request.bind = unit;
    request.bind_count = count;
    request.cpus = 1;
    job.tag("bound", "yes");
}

// Translates `linear:4`, `striding:2:4` or `explicit:0,0:1,0`. Grid Engine treats a binding as
// optional, so one that cannot be met is ignored.
void take_old_binding(Translation& job, const GivenOption& given, std::int64_t slots) {
    const Words parts = list_items(given.value(), ':');
    if (parts.empty() || !(parts[0].starts_with("linear") || parts[0].starts_with("striding") ||
                           parts[0].starts_with("explicit")))
        throw Error{ErrorKind::usage, in_quotes(given.value()) + " is not a binding",
                    "write it like linear:4"};
    std::int64_t count = std::ssize(parts) - 1;
    if (!parts[0].starts_with("explicit"))
        count =
            parts.size() == 1 || parts[1] == "slots" ? slots : parse_number(parts[1], 1, most_cpus);
    if (parts[0].ends_with("_per_task")) count *= slots;
    if (given.values.size() == 2 && given.values.front() != "set") {
        job.ignore(given.text(),
                   "a binding can be applied, but not passed to the job in a variable or a file");
    } else if (count < 1 || count > job.target->offer().most_cpus) {
        job.ignore(given.text(), "no machine has that many cores");
    } else {
        bind(job, Unit::core, count);
        if (!parts[0].starts_with("linear") || parts.size() > 2)
            job.ignore(given.text(),
                       "the job is bound to that many cores, but they may be other cores");
    }
}

void take_binding(Translation& job, const Options& options, std::int64_t slots) {
    const auto choice = [&](std::string_view name, std::string_view otherwise,
                            std::string_view choices) {
        const std::string word = lower_case(options.value(name).value_or(std::string{otherwise}));
        options.with({name}, [&](const GivenOption& given) {
            if (!allows(list_items(lower_case(choices)), word))
                throw Error{ErrorKind::usage, in_quotes(given.value()) + " is not a valid value",
                            fmt::format("give one of {}", choices)};
        });
        return word;
    };
    const std::string unit = choice("bunit", "C", "T, C, X, Y, N, S, ET, E, EX, EY, EN, ES");
    const bool per_host = choice("btype", "slot", "slot, host") == "host";
    const bool binds = choice("binstance", "set", "set, env, pe") == "set";
    choice("bstrategy", "packed", "packed, NONE");
    options.with({"bamount", "binding"}, [&](const GivenOption& given) {
        const std::int64_t amount =
            given.name == "bamount" ? parse_number(given.value(), 0, most_cpus) : 1;
        constexpr std::array units{Unit::thread, Unit::core, Unit::core,  Unit::l2,
                                   Unit::l3,     Unit::numa, Unit::socket};
        if (amount == 0) return;
        if (job.request().exclusive) {
            job.ignore(given.text(), "the job has a whole machine");
        } else if (given.name == "binding") {
            take_old_binding(job, given, slots);
        } else if (!binds) {
            job.ignore(
                given.text(),
                "a binding can be applied, but not passed to the job in a variable or a file");
        } else {
            bind(job, units.at(std::string_view{"tcexyns"}.find(unit.back())),
                 per_host ? amount : amount * slots);
            if (unit.starts_with('e'))
                job.ignore("-bunit " + options.value("bunit").value_or(""),
                           "the job may get cores that are not efficiency cores");
        }
    });
}

}  // namespace

void translate_size(Translation& job, const Options& options) {
    std::map<std::string, GivenOption> resources;
    options.each("l", [&](const GivenOption& given) {
        if (given.is_soft) return;
        for (const std::string& item : list_items(given.value())) {
            const std::size_t equals = item.find('=');
            resources.insert_or_assign(
                item.substr(0, equals),
                GivenOption{"l",
                            {equals == std::string::npos ? "true" : item.substr(equals + 1)},
                            given.place});
        }
    });
    const auto with = [&](const std::string& name, const auto& action) {
        if (resources.contains(name))
            resources.at(name).take([&](const GivenOption& given) { action(given.value()); });
    };
    Request& request = job.request();
    std::int64_t slots = 1;
    with("slots", [&](const std::string& value) { slots = parse_number(value, 1, most_cpus); });
    options.with({"pe"}, [&](const GivenOption& given) {
        slots = slots_of(job, given.value());
        if (may_span_machines(given.values.front())) request.node_count = job.nodes_for(slots, 1);
        job.tag("pe", given.values.front());
    });
    job.tag("slots", std::to_string(slots));
    const std::int64_t on_a_node = request.cpus =
        (slots + request.node_count - 1) / request.node_count;
    for (const auto& entry : resources)
        with(entry.first,
             [&](const std::string& value) { take_resource(job, entry.first, value, on_a_node); });
    std::optional<Duration> hard;
    std::optional<Duration> soft;
    with("h_rt", [&](const std::string& value) { hard = parse_time(value); });
    with("s_rt", [&](const std::string& value) { soft = parse_time(value); });
    take_times(request, hard, soft, options.has("notify"));
    take_binding(job, options, on_a_node);
}

}  // namespace rmgr::compat::gridengine
