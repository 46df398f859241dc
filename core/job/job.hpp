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

// The number of the one task of a job that is not an array.
constexpr TaskId sole_task = 1;

constexpr std::string_view default_queue = "default";

// A job with this input gets an error when it reads, as under nohup. The name is one of /dev/null,
// which is what an older worker opens.
constexpr std::string_view unreadable_input = "/dev/./null";

constexpr std::size_t longest_name = 255;
constexpr std::size_t longest_path = 4095;
// For the command, and for the environment. Linux passes on 2 MiB in all by default.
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
    std::optional<TaskId> task;  // not set: the job as a whole

    [[nodiscard]] bool follows_tasks() const { return task || condition == Condition::after_each; }

    bool operator==(const Dependency&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("condition", self.condition);
        visit("id", self.job);
        visit("task", self.task);
    }
};

// When a job's tasks may start, and start again.
struct Rules {
    std::int64_t priority = 0;  // higher goes first
    std::vector<Dependency> dependencies;
    std::optional<WallTime> begin;
    std::optional<std::int64_t> max_running;
    std::int64_t retries = 0;
    std::optional<Duration> retry_delay;  // before the first retry; it then doubles
    // Reasons, such as `lost`, and exit codes, such as `1-9`. None: every failure.
    std::vector<std::string> retry_on;
    std::vector<std::string> hold_on;  // likewise; such a task is held, to run again once released
    bool any_dependency = false;       // one that is met is enough
    bool watched = false;              // its dialect's event log writer hears of its events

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

// What the placeholders of an array stand for: each row of a table, with each point of a grid. The
// rows themselves travel and are stored apart from the job.
struct Parameters {
    std::vector<std::string> column_names;  // the one column of --each has the empty name
    std::int64_t row_count = 0;
    std::vector<std::string> grid;  // NAME=A,B

    bool operator==(const Parameters&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("column_names", self.column_names);
        visit("row_count", self.row_count);
        visit("grid", self.grid);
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
    // With either, it runs in a scratch directory. They take the placeholders of `input`.
    std::vector<std::string> send;
    std::vector<std::string> fetch;
    Request request;
    Rules rules;
    std::optional<std::string> array;  // its task numbers; not set for a plain job
    Parameters parameters;
    bool shell = false;  // the command is `bash -c LINE`, and values must never be spliced in
    std::optional<std::string> notify;  // a shell line, run when the job has ended
    // The broker fills these in from its config, as it does `rules.retries` unless `own_retries`.
    std::optional<std::string> queue;
    std::optional<std::string> account;
    bool own_retries = false;

    // Set: it was written for another system. The broker only hands it to the starter, with `tags`.
    std::optional<std::string> dialect;
    std::vector<std::string> tags;     // NAME=VALUE
    std::vector<std::string> ignored;  // what it asked of that system, and does not get
    bool appends = false;              // to its logs
    bool copies_if_needed = false;     // no scratch directory on a node that shares `cwd`
    bool survives_oom_kill = false;    // the processes that the kernel did not choose run on
    bool serials = false;              // the ids after an array's own stand for its tasks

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

// Fills in the name, and throws a usage error for what no machine could run.
void complete(JobSpec& spec);
void validate(const Context& context);

// Some tasks of a job, by number.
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

// What `edit` changes: the fields of `values` that are named, as in JSON. The names of the
// request's fields stand beside the others.
struct JobEdit {
    JobSpec values;
    std::vector<std::string> changed;
    // The changed limits whose values are added to each task's own. A task with no such limit
    // keeps none.
    std::vector<std::string> relative;
    bool subtracts = false;  // those values are taken off instead

    void apply(JobSpec& spec) const;
    void apply(Request& request) const;
    // Whether the request has every limit that `relative` names.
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
