#include "core/job/request.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/expression.hpp"
#include "core/base/text.hpp"

namespace rmgr {
namespace {

constexpr Bytes least_automatic_memory = 64 * mib;
constexpr Bytes automatic_memory_step = 16 * mib;
constexpr std::size_t most_counted_kinds = 64;
constexpr std::int64_t highest_signal = 64;

void check_count(std::optional<std::int64_t> count, std::string_view what, std::int64_t least = 1) {
    if (!count || (*count >= least && *count <= most_cpus)) return;
    throw Error{ErrorKind::usage, fmt::format("a job cannot have {} {}", *count, printable(what)),
                fmt::format("ask for {} to {}", least, most_cpus)};
}

void check_size(std::optional<Bytes> size, std::string_view what) {
    if (!size || (*size >= least_memory && *size <= largest_size)) return;
    throw Error{ErrorKind::usage,
                fmt::format("no job can run in {} of {}", format_size(*size), what),
                fmt::format("ask for at least {}", format_size(least_memory))};
}

void check_duration(std::optional<Duration> duration, std::string_view what) {
    if (!duration || (*duration > Duration::zero() && *duration <= longest_duration)) return;
    throw Error{ErrorKind::usage, fmt::format("{} must be more than zero", what),
                "leave it out for no limit"};
}

}  // namespace

void complete(Request& request) {
    check_count(request.cpus, "CPUs");
    check_count(request.cores, "cores");
    check_count(request.bind_count, "units");
    check_count(request.gpus, "GPUs", 0);
    for (const auto& [name, count] : request.use) {
        require_valid(name.find('\0') == std::string::npos,
                      "a counted resource's name contains a NUL byte", "remove it");
        check_count(count, "of " + name);
    }
    check_size(request.memory, "memory");
    check_size(request.gpu_memory, "GPU memory");
    check_duration(request.time_limit, "the time limit");
    check_duration(request.cpu_time, "the limit on CPU time");
    require_valid(request.use.size() <= most_counted_kinds,
                  "the job uses too many counted resources", "the limit is 64");
    check_count(request.node_count, "nodes");
    for (const auto& expression : {request.require, request.prefer}) {
        if (expression) static_cast<void>(Expression{*expression});
    }
    require_valid(request.site.value_or("").size() <= longest_expression,
                  "the list of sites is too long", "shorten it");
    require_valid(!request.cores || !request.bind, "--cores and --bind cannot be combined",
                  "give one of them, and use --within to keep the CPUs close together");
    require_valid(request.bind || !request.bind_count, "bind_count needs a unit", "set bind too");
    require_valid(!request.exclusive || !(request.cores || request.bind || request.within),
                  "--exclusive takes the whole machine", "leave out --cores, --bind and --within");
    require_valid(request.warn_signal.has_value() == request.warn_before.has_value() &&
                      request.warn_signal.value_or(1) >= 1 && request.warn_signal <= highest_signal,
                  "a warning needs a signal and a time", "write it like --warn USR1@5m");
    require_valid(
        !request.warn_before || (request.time_limit && request.warn_before < request.time_limit),
        "--warn needs a time limit to count back from",
        "give a --time that is longer than the time in --warn");

    if (request.gpu_memory || request.gpu_model)
        request.gpus = std::max<std::int64_t>(request.gpus, 1);
    request.cpus =
        std::max({request.cpus, request.cores.value_or(1), request.bind_count.value_or(1)});
}

Limits limits_for(const Request& request, std::int64_t cpus, Bytes memory, Duration grace) {
    Limits limits{.memory = memory > 0 ? std::optional{memory} : std::nullopt,
                  .time = request.time_limit,
                  .grace = grace,
                  .cpus = cpus,
                  .cpu_limit = request.cpu_limit.value_or(CpuLimit::soft),
                  .cpu_time = request.cpu_time,
                  .processes = request.processes,
                  .warn_signal = request.warn_signal,
                  .warn_before = request.warn_before,
                  .warn_reach = request.warn_reach};
    if (request.cpu_budget && request.time_limit) {
        const Duration budget = std::min(*request.time_limit, longest_duration / cpus) * cpus;
        limits.cpu_time = std::min(budget, request.cpu_time.value_or(budget));
    }
    return limits;
}

Bytes memory_for_peak(Bytes peak, Bytes most) {
    const Bytes steps = (peak + peak / 4 + automatic_memory_step - 1) / automatic_memory_step;
    return std::min(std::max(steps * automatic_memory_step, least_automatic_memory), most);
}

Bytes memory_after_kill(Bytes limit, Bytes most) {
    return std::min(2 * limit, most);
}

}  // namespace rmgr
