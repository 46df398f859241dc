// Jobs as users see them. The names here are public JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/job/attempt.hpp"
#include "core/job/job.hpp"
#include "core/job/wait_reason.hpp"

namespace rmgr {

// A grant is what an attempt was given on one node.
struct Grant {
    std::string node;
    std::int64_t cpus = 0;
    std::int64_t cores = 0;
    std::optional<Bytes> memory;
    std::optional<RangeSet> pinned;
    std::optional<RangeSet> memory_nodes;
    std::vector<std::string> gpus;
    std::optional<Bytes> gpu_memory;
    std::optional<Duration> gpu_idle;  // This is how long one of its GPUs has been idle.
    Counts use;

    static void fields(auto& self, auto& visit) {
        visit("node", self.node);
        visit("cpus", self.cpus);
        visit("cores", self.cores);
        visit("memory_bytes", self.memory);
        visit("pinned_cpus", self.pinned);
        visit("memory_nodes", self.memory_nodes);
        visit("gpus", self.gpus);
        visit("gpu_memory_bytes", self.gpu_memory);
        visit("gpu_idle_s", self.gpu_idle);
        visit("use", self.use);
    }
};

// Marks a job that used far less, or far more, than it requested.
enum class EfficiencyFlag : std::uint8_t { cpu_low, cpu_high, memory_low, memory_high };
constexpr auto names(EfficiencyFlag /*tag*/) {
    return name_list("cpu_low", "cpu_high", "memory_low", "memory_high");
}

// The ratios are of what was used to what was granted.
struct Efficiency {
    std::optional<double> cpu;
    std::optional<double> memory;
    std::vector<EfficiencyFlag> flags;

    static void fields(auto& self, auto& visit) {
        visit("cpu", self.cpu);
        visit("memory", self.memory);
        visit("flags", self.flags);
    }
};

struct AttemptRecord {
    std::int64_t number = 1;
    Result result;  // Its state is `running` or `paused` until the attempt ends.
    std::optional<std::string> output;
    std::optional<std::string> error;
    std::vector<std::string> command;  // The job's command may have been edited since.
    std::optional<Bytes> memory;       // This is the memory that it was granted.
    bool preempted = false;            // It was preempted, and its task was queued again.

    static void fields(auto& self, auto& visit) {
        visit("attempt", self.number);
        Result::fields(self.result, visit);
        visit("command", self.command);
        visit("memory_bytes", self.memory);
        visit("preempted", self.preempted);
        visit("output", self.output);
        visit("error", self.error);
    }
};

// Describes a job, or one task of an array. A whole array has the reason of its first failure, the
// sum of its attempts' times, and their largest peak.
struct JobRecord {
    std::optional<JobId> id;  // A dry run has no id.
    std::optional<TaskId> task;
    std::optional<std::string> array;  // This lists the numbers of all the job's tasks.
    std::string name;
    std::string user;
    std::string queue = "default";
    std::optional<std::string> account;
    JobState state = JobState::pending;
    std::optional<Reason> reason;
    std::optional<std::int64_t> exit_code;
    std::optional<std::int64_t> signal;
    // Says why the job is not running, or what its result adds to the codes.
    std::optional<std::string> detail;
    std::optional<Cause> cause;  // It is set if `detail` says why the job is not running.
    std::optional<std::string> error_tail;
    std::optional<std::int64_t> attempt;
    std::vector<std::string> command;
    std::vector<std::string> values;     // A task has its values here, as COLUMN=VALUE.
    std::vector<std::string> variables;  // These pass the values to a shell line, as NAME=VALUE.
    std::optional<std::string> script;   // The job runs a copy of this file.
    std::optional<std::string> script_hash;  // This shows whether the file has changed since.
    std::string cwd;
    std::vector<std::string> nodes;
    // These paths are absolute and expanded. They are not set for the streams of `run`.
    std::optional<std::string> output;
    std::optional<std::string> error;
    bool default_log = false;  // rmgr has named `output`, and deletes the file if it is empty.
    std::optional<WallTime> submitted_at;
    std::optional<WallTime> started_at;
    std::optional<WallTime> ended_at;
    Request request;
    Usage usage;
    TaskCounts tasks;
    Rules rules;
    std::optional<WallTime> retry_at;  // The delay before the next retry ends then.
    std::optional<std::string> notify;
    std::optional<std::string> notify_error;  // This says how the last run of `notify` failed.
    Limits limits;
    std::vector<Grant> allocation;  // Until the job starts, an idle machine is assumed.
    Efficiency efficiency;
    std::vector<AttemptRecord> attempts;  // It is empty for a whole array.
    std::vector<std::string> send;
    std::vector<std::string> fetch;
    std::optional<std::string> submitted_on;  // It is not set for the broker's own machine.
    std::optional<std::string> dialect;
    std::vector<std::string> tags;
    std::vector<std::string> ignored;
    std::optional<JobId> serial;  // A task of a Slurm array has this id of its own.
    bool redacted = false;        // The job is another user's, so private fields are left out.

    [[nodiscard]] bool is_whole_array() const { return array && !task; }
    void set_wait_reason(std::optional<WaitReason> wait) {
        cause = wait ? std::optional{wait->cause} : std::nullopt;
        detail = wait ? std::optional{std::move(wait->text)} : std::nullopt;
    }

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("task", self.task);
        visit("name", self.name);
        visit("user", self.user);
        visit("queue", self.queue);
        visit("account", self.account);
        visit("state", self.state);
        visit("reason", self.reason);
        visit("exit_code", self.exit_code);
        visit("signal", self.signal);
        visit("detail", self.detail);
        visit("cause", self.cause);
        visit("error_tail", self.error_tail);
        visit("attempt", self.attempt);
        visit("command", self.command);
        visit("script", self.script);
        visit("script_hash", self.script_hash);
        visit("cwd", self.cwd);
        visit("nodes", self.nodes);
        visit("output", self.output);
        visit("error", self.error);
        visit("submitted_at", self.submitted_at);
        visit("started_at", self.started_at);
        visit("ended_at", self.ended_at);
        visit("request", self.request);
        visit("usage", self.usage);
        visit("tasks", self.tasks);
        visit("array", self.array);
        visit("values", self.values);
        visit("variables", self.variables);
        visit("default_log", self.default_log);
        Rules::fields(self.rules, visit);
        visit("retry_at", self.retry_at);
        visit("notify", self.notify);
        visit("notify_error", self.notify_error);
        visit("limits", self.limits);
        visit("allocation", self.allocation);
        visit("efficiency", self.efficiency);
        visit("attempts", self.attempts);
        visit("send", self.send);
        visit("fetch", self.fetch);
        visit("submitted_on", self.submitted_on);
        visit("dialect", self.dialect);
        visit("tags", self.tags);
        visit("ignored", self.ignored);
        visit("serial", self.serial);
        visit("redacted", self.redacted);
    }
};

}  // namespace rmgr
