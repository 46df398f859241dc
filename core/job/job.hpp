// What a user asks for. A job has tasks, and each run of a task is an attempt (attempt.hpp).
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/names.hpp"
#include "core/base/units.hpp"
#include "core/job/numbering.hpp"
#include "core/job/request.hpp"

namespace rmgr {

using JobId = std::int64_t;
using UserId = std::uint32_t;

// A job that is not an array has one task, with this number.
constexpr TaskId sole_task = 1;

constexpr std::string_view default_queue = "default";

// A job with this input gets an error when it reads, as under nohup. The name is one of /dev/null,
// which is what an older worker opens.
constexpr std::string_view unreadable_input = "/dev/./null";

constexpr std::size_t longest_name = 255;
constexpr std::size_t longest_path = 4095;
// The command and the environment each have this limit. By default Linux allows 2 MiB for both.
constexpr std::size_t most_command_bytes = 2 * mib;
constexpr std::size_t most_dependencies = 10'000;
constexpr std::size_t most_tag_bytes = 64 * kib;
constexpr std::int64_t most_retries = 1000;
constexpr std::int64_t highest_priority = 1'000'000;
constexpr Duration first_back_off = std::chrono::seconds{1};
constexpr Duration longest_back_off = std::chrono::minutes{5};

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
constexpr std::array<JobState, 8> every_state{
    JobState::held,      JobState::pending, JobState::running,   JobState::paused,
    JobState::succeeded, JobState::failed,  JobState::cancelled, JobState::skipped};
constexpr std::array<JobState, 4> every_ending{JobState::succeeded, JobState::failed,
                                               JobState::cancelled, JobState::skipped};

constexpr bool has_ended(JobState state) {
    return state >= JobState::succeeded;
}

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
    // Returns the state of the job as a whole.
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

enum class Condition : std::uint8_t {
    after,
    after_any,
    after_failure,
    after_each,
    after_start,
    after_no_success
};
constexpr auto names(Condition /*tag*/) {
    return name_list("after", "after_any", "after_failure", "after_each", "after_start",
                     "after_no_success");
}

struct Dependency {
    Condition condition = Condition::after;
    JobId job = 0;
    std::optional<TaskId> task;  // Without a task, the whole job is meant.

    [[nodiscard]] bool follows_tasks() const { return task || condition == Condition::after_each; }

    bool operator==(const Dependency&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("condition", self.condition);
        visit("id", self.job);
        visit("task", self.task);
    }
};

// Decides when a job's tasks may start, and when they are retried.
struct Rules {
    std::int64_t priority = 0;  // A higher priority goes first.
    std::vector<Dependency> dependencies;
    std::optional<WallTime> begin;
    std::optional<std::int64_t> max_running;
    std::int64_t retries = 0;
    std::optional<Duration> retry_delay;  // The delay doubles after each retry.
    // These are reasons such as `lost` and exit codes such as `1-9`. An empty list means every
    // failure.
    std::vector<std::string> retry_on;
    std::vector<std::string> hold_on;  // A task that ends in one of these ways is held.
    bool any_dependency = false;       // If true, one met dependency is enough.
    bool watched = false;              // If true, its events go to its dialect's event log.

    bool operator==(const Rules&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("priority", self.priority);
        visit("dependencies", self.dependencies);
        visit("begin", self.begin);
        visit("max_running", self.max_running);
        visit("retries", self.retries);
        visit("retry_delay_s", self.retry_delay);
        visit("retry_on", self.retry_on);
        visit("hold_on", self.hold_on);
        visit("any_dependency", self.any_dependency);
        visit("watched", self.watched);
    }
};

// Gives the values of an array's placeholders: each row of a table is combined with each point of a
// grid. The rows are sent and stored separately from the job.
struct Parameters {
    std::vector<std::string> column_names;  // The only column of --each has an empty name.
    std::int64_t row_count = 0;
    std::vector<std::string> grid;  // Each entry has the form NAME=A,B.

    bool operator==(const Parameters&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("column_names", self.column_names);
        visit("row_count", self.row_count);
        visit("grid", self.grid);
    }
};

// A job inherits this from the process that submits it. Equal contexts are stored only once.
struct Context {
    std::vector<std::string> environment;  // Each entry has the form NAME=VALUE.
    std::int64_t umask = 022;
    std::vector<std::string> soft_limits;  // Entries look like `nofile=1024` or `stack=unlimited`.

    bool operator==(const Context&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("environment", self.environment);
        visit("umask", self.umask);
        visit("soft_limits", self.soft_limits);
    }
};

struct JobSpec {
    std::string name;  // If it is empty, the job is named after its command.
    std::vector<std::string> command;
    std::string cwd;
    // These paths may be relative to `cwd`. `output` and `error` may hold placeholders.
    std::optional<std::string> input;
    std::optional<std::string> output;
    std::optional<std::string> error;  // Without it, errors go to the output.
    // A job with either list runs in a scratch directory. The paths may hold placeholders.
    std::vector<std::string> send;
    std::vector<std::string> fetch;
    Request request;
    Rules rules;
    std::optional<std::string> array;  // An array has its task numbers here.
    Parameters parameters;
    bool shell = false;  // The command is `bash -c LINE`, so values must never be inserted as text.
    std::optional<std::string> notify;  // This shell line runs when the job has ended.
    // The broker fills these in from its config, and also `rules.retries` unless `own_retries` is
    // set.
    std::optional<std::string> queue;
    std::optional<std::string> account;
    bool own_retries = false;

    // Names the system that the job was written for. The broker only passes it and `tags` along.
    std::optional<std::string> dialect;
    std::vector<std::string> tags;     // Each entry has the form NAME=VALUE.
    std::vector<std::string> ignored;  // These options of that system have no effect here.
    bool appends = false;              // The job appends to its logs instead of emptying them.
    bool copies_if_needed = false;     // A node that shares `cwd` uses no scratch directory.
    bool survives_oom_kill = false;    // The job continues after the kernel kills one process.
    bool serials = false;  // Each task of the array gets a job id of its own, as in Slurm.

    [[nodiscard]] bool has_scratch() const { return !send.empty() || !fetch.empty(); }
    [[nodiscard]] Numbering numbering() const {
        return array ? Numbering::parse(*array) : Numbering{};
    }

    bool operator==(const JobSpec&) const = default;
    static void fields(auto& self, auto& visit) {
        fields_but_request(self, visit);
        visit("request", self.request);
    }
    static void fields_but_request(auto& self, auto& visit) {
        visit("name", self.name);
        visit("command", self.command);
        visit("cwd", self.cwd);
        visit("input", self.input);
        visit("output", self.output);
        visit("error", self.error);
        visit("send", self.send);
        visit("fetch", self.fetch);
        visit("array", self.array);
        visit("shell", self.shell);
        visit("notify", self.notify);
        visit("queue", self.queue);
        visit("account", self.account);
        visit("own_retries", self.own_retries);
        visit("dialect", self.dialect);
        visit("tags", self.tags);
        visit("ignored", self.ignored);
        visit("appends", self.appends);
        visit("copies_if_needed", self.copies_if_needed);
        visit("survives_oom_kill", self.survives_oom_kill);
        visit("serials", self.serials);
        Rules::fields(self.rules, visit);
        Parameters::fields(self.parameters, visit);
    }
};

// Fills in the name, and throws a usage error if no machine could run the job.
void complete(JobSpec& spec);
void validate(const Context& context);

// `first` and `last` are task numbers.
struct TaskRange {
    JobId job = 0;
    TaskId first = 0;
    TaskId last = 0;

    static void fields(auto& self, auto& visit) {
        visit("id", self.job);
        visit("first", self.first);
        visit("last", self.last);
    }
};

// Describes an `edit`. `changed` lists the fields to take from `values`, by their JSON names. The
// fields of the request are listed without a prefix.
struct JobEdit {
    JobSpec values;
    std::vector<std::string> changed;
    // For these limits, the value is added to each task's own limit. A task without one stays
    // unlimited.
    std::vector<std::string> relative;
    bool subtracts = false;  // The relative values are subtracted instead.

    void apply(JobSpec& spec) const;
    void apply(Request& request) const;
    // Returns true if the request has every limit that `relative` names.
    [[nodiscard]] bool can_extend(const Request& request) const;
    [[nodiscard]] bool changes_only(std::span<const std::string_view> allowed) const;

    static void fields(auto& self, auto& visit) {
        visit("values", self.values);
        visit("changed", self.changed);
        visit("relative", self.relative);
        visit("subtracts", self.subtracts);
    }
};

}  // namespace rmgr
