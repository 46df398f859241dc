// What a user asks for. A job has tasks, and each run of a task is an attempt (attempt.hpp).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/names.hpp"
#include "core/units.hpp"

namespace rmgr {

using JobId = std::int64_t;
using TaskId = std::int64_t;
using UserId = std::uint32_t;

// The number of the one task of a job that is not an array.
constexpr TaskId sole_task = 1;

constexpr std::size_t longest_name = 255;
constexpr std::size_t longest_path = 4095;
// For the command, and for the environment. Linux passes on 2 MiB in all by default.
constexpr std::size_t most_command_bytes = 2 * mib;
constexpr std::int64_t most_cpus = 1'000'000;
constexpr Bytes least_memory = mib;

enum class JobState : std::uint8_t {
    held,
    pending,
    running,
    paused,
    succeeded,
    failed,
    cancelled,
    skipped,
};
constexpr auto names(JobState /*tag*/) {
    return name_list("held", "pending", "running", "paused", "succeeded", "failed", "cancelled",
                     "skipped");
}
constexpr bool has_ended(JobState state) {
    return state >= JobState::succeeded;
}

// How many of a job's tasks are in each state.
struct TaskCounts {
    std::int64_t total = 0;
    std::int64_t held = 0;
    std::int64_t pending = 0;
    std::int64_t running = 0;
    std::int64_t paused = 0;
    std::int64_t succeeded = 0;
    std::int64_t failed = 0;
    std::int64_t cancelled = 0;
    std::int64_t skipped = 0;

    std::int64_t& operator[](JobState state);
    // The state of the job as a whole.
    [[nodiscard]] JobState state() const;

    bool operator==(const TaskCounts&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("total", self.total);
        visit("held", self.held);
        visit("pending", self.pending);
        visit("running", self.running);
        visit("paused", self.paused);
        visit("succeeded", self.succeeded);
        visit("failed", self.failed);
        visit("cancelled", self.cancelled);
        visit("skipped", self.skipped);
    }
};

// What each task needs on each of its nodes.
struct Request {
    std::int64_t cpus = 1;
    std::optional<Bytes> memory;
    std::int64_t gpus = 0;
    std::int64_t node_count = 1;
    std::optional<Duration> time_limit;

    bool operator==(const Request&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("cpus", self.cpus);
        visit("memory_bytes", self.memory);
        visit("gpus", self.gpus);
        visit("node_count", self.node_count);
        visit("time_limit_s", self.time_limit);
    }
};

// What a job inherits from the process that submits it. Jobs with equal contexts share one record.
struct Context {
    std::vector<std::string> environment;  // NAME=VALUE
    std::int64_t umask = 022;
    std::vector<std::string> soft_limits;  // such as `nofile=1024` and `stack=unlimited`

    bool operator==(const Context&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("environment", self.environment);
        visit("umask", self.umask);
        visit("soft_limits", self.soft_limits);
    }
};

struct JobSpec {
    std::string name;  // empty: named after the command
    std::vector<std::string> command;
    std::string cwd;
    // Absolute, or relative to `cwd`. The last two may hold `{id}`, `{task}` and `{name}`.
    std::optional<std::string> input;
    std::optional<std::string> output;
    std::optional<std::string> error;  // not set: with the output
    Request request;

    bool operator==(const JobSpec&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("name", self.name);
        visit("command", self.command);
        visit("cwd", self.cwd);
        visit("input", self.input);
        visit("output", self.output);
        visit("error", self.error);
        visit("request", self.request);
    }
};

// Fills in the name, and throws a usage error for what no machine could run.
void complete(JobSpec& spec);
void validate(const Context& context);

}  // namespace rmgr
