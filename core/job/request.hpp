// What each task of a job needs on each of its nodes, and the limits that follow from that.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "core/base/names.hpp"
#include "core/base/units.hpp"

namespace rmgr {

constexpr std::int64_t most_cpus = 1'000'000;
constexpr Bytes least_memory = mib;

// Holds amounts of counted resources, such as licences, by name.
using Counts = std::map<std::string, std::int64_t>;

// A job can be bound to any of these levels of hardware.
enum class Unit : std::uint8_t { thread, core, l2, l3, die, numa, socket };
constexpr auto names(Unit /*tag*/) {
    return name_list("thread", "core", "l2", "l3", "die", "numa", "socket");
}

enum class CpuLimit : std::uint8_t { soft, hard };
constexpr auto names(CpuLimit /*tag*/) {
    return name_list("soft", "hard");
}

// Selects the processes of a job that get a signal. Ranks are those that `rmgr launch` has started.
enum class SignalReach : std::uint8_t { first, tree, ranks };
constexpr auto names(SignalReach /*tag*/) {
    return name_list("first", "tree", "ranks");
}

// As a time limit, this asks for no limit, even in a queue that has a default. Admission replaces
// it, so no stored job has it.
constexpr Duration no_time_limit = longest_duration;

struct Request {
    std::int64_t cpus = 1;  // A job that is bound to whole units may get more.
    std::optional<Bytes> memory;
    std::int64_t gpus = 0;
    std::int64_t node_count = 1;
    std::optional<Duration> time_limit;

    bool memory_auto = false;     // rmgr sets `memory`, and raises it after an out-of-memory kill.
    bool memory_default = false;  // The user gave no size, so `memory` follows from the CPUs.
    std::optional<std::string> gpu_model;  // It matches part of the model's name, in any case.
    std::optional<Bytes> gpu_memory;       // Without it, the job gets whole cards.
    Counts use;

    std::optional<std::int64_t> cores;
    std::optional<Unit> bind;
    std::optional<std::int64_t> bind_count;  // By default there are enough to cover `cpus`.
    std::optional<Unit> within;
    bool exclusive = false;

    std::optional<std::string> require;  // This and `prefer` are expressions.
    std::optional<std::string> prefer;
    std::optional<std::string> site;  // The names are separated by commas.

    std::optional<Duration> cpu_time;
    std::optional<std::int64_t> warn_signal;
    std::optional<Duration> warn_before;
    SignalReach warn_reach = SignalReach::first;
    // The broker fills in these three from its config when the job is submitted.
    std::optional<CpuLimit> cpu_limit;
    bool cpu_budget = false;
    std::optional<std::int64_t> processes;

    [[nodiscard]] bool pins() const { return cores || bind || within || exclusive; }

    auto operator<=>(const Request&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("cpus", self.cpus);
        visit("memory_bytes", self.memory);
        visit("gpus", self.gpus);
        visit("node_count", self.node_count);
        visit("time_limit_s", self.time_limit);
        visit("memory_auto", self.memory_auto);
        visit("memory_default", self.memory_default);
        visit("gpu_model", self.gpu_model);
        visit("gpu_memory_bytes", self.gpu_memory);
        visit("use", self.use);
        visit("cores", self.cores);
        visit("bind", self.bind);
        visit("bind_count", self.bind_count);
        visit("within", self.within);
        visit("exclusive", self.exclusive);
        visit("require", self.require);
        visit("prefer", self.prefer);
        visit("site", self.site);
        visit("cpu_time_s", self.cpu_time);
        visit("warn_signal", self.warn_signal);
        visit("warn_before_s", self.warn_before);
        visit("warn_reach", self.warn_reach);
        visit("cpu_limit", self.cpu_limit);
        visit("cpu_budget", self.cpu_budget);
        visit("processes", self.processes);
    }
};

// Fills in the fields that follow from others, and throws a usage error if the request is invalid.
void complete(Request& request);

// Lists everything that can stop or slow an attempt. An executor enforces it, and `show` prints it.
struct Limits {
    std::optional<Bytes> memory;  // Swap counts too.
    std::optional<Duration> time;
    Duration grace{};  // This is the time between TERM and KILL.
    std::int64_t cpus = 1;
    CpuLimit cpu_limit = CpuLimit::soft;
    std::optional<Duration> cpu_time;
    std::optional<std::int64_t> processes;  // Threads count too.
    std::optional<std::int64_t> warn_signal;
    std::optional<Duration> warn_before;  // It counts back from the time limit.
    SignalReach warn_reach = SignalReach::first;

    bool operator==(const Limits&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("memory_bytes", self.memory);
        visit("time_s", self.time);
        visit("grace_s", self.grace);
        visit("cpus", self.cpus);
        visit("cpu_limit", self.cpu_limit);
        visit("cpu_time_s", self.cpu_time);
        visit("processes", self.processes);
        visit("warn_signal", self.warn_signal);
        visit("warn_before_s", self.warn_before);
        visit("warn_reach", self.warn_reach);
    }
};

// `cpus` and `memory` are what the attempt was granted. A memory of 0 means no limit.
Limits limits_for(const Request& request, std::int64_t cpus, Bytes memory, Duration grace);

// These two functions implement `--mem auto`. `most` is the largest size that could fit.
Bytes memory_for_peak(Bytes peak, Bytes most);
Bytes memory_after_kill(Bytes limit, Bytes most);

}  // namespace rmgr
