// One run of a task: where it was placed, and how it ended.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/job/job.hpp"

namespace rmgr {

using NodeId = std::int64_t;

// The broker's own machine.
constexpr NodeId local_node = 1;

struct AttemptKey {
    JobId job = 0;
    TaskId task = sole_task;
    std::int64_t number = 1;

    auto operator<=>(const AttemptKey&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("id", self.job);
        visit("task", self.task);
        visit("attempt", self.number);
    }
};

// It is no job's attempt, but something that the broker needs run.
inline bool is_system_task(const AttemptKey& key) {
    return key.task < 0;
}

enum class Reason : std::uint8_t {
    exit,
    signal,
    timeout,
    cpu_time,
    out_of_memory,
    launch,
    transfer,
    lost,
    incomplete,  // its command exited with 0, but work was cut short or output was lost
};
constexpr auto names(Reason /*tag*/) {
    return name_list("exit", "signal", "timeout", "cpu_time", "out_of_memory", "launch", "transfer",
                     "lost", "incomplete");
}

struct Usage {
    std::optional<Duration> cpu;
    std::optional<Bytes> peak_memory;
    std::optional<Duration> run_time;  // without pauses and machine sleep

    bool operator==(const Usage&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("cpu_s", self.cpu);
        visit("peak_memory_bytes", self.peak_memory);
        visit("run_s", self.run_time);
    }
};

// Exists only once every process of the attempt is gone.
struct Result {
    JobState state = JobState::succeeded;  // succeeded, failed or cancelled
    std::optional<Reason> reason;          // set when failed
    std::optional<std::int64_t> exit_code;
    std::optional<std::int64_t> signal;
    std::optional<std::string> detail;  // what the codes cannot say, such as why a launch failed
    std::optional<std::string> error_tail;  // the last bytes of a failed `run`, which has no log
    std::optional<Bytes> streamed;  // all that it wrote for `run`, whether or not that arrived
    Usage usage;
    std::optional<WallTime> started_at;
    std::optional<WallTime> ended_at;

    bool operator==(const Result&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("state", self.state);
        visit("reason", self.reason);
        visit("exit_code", self.exit_code);
        visit("signal", self.signal);
        visit("detail", self.detail);
        visit("error_tail", self.error_tail);
        visit("streamed_bytes", self.streamed);
        visit("usage", self.usage);
        visit("started_at", self.started_at);
        visit("ended_at", self.ended_at);
    }
};

// `exited with 3`, or `was killed by signal 9`. Not set if it has ended in any other way.
std::optional<std::string> exit_text(const Result& result);

struct TerminalSize {
    std::int64_t rows = 24;
    std::int64_t columns = 80;

    bool operator==(const TerminalSize&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("rows", self.rows);
        visit("columns", self.columns);
    }
};

// Names one process for ever, as a pid alone does not.
struct ProcessIdentity {
    std::string boot;
    std::int64_t pid = 0;
    std::int64_t start_tick = 0;

    bool operator==(const ProcessIdentity&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("boot", self.boot);
        visit("pid", self.pid);
        visit("start_tick", self.start_tick);
    }
};

// How a job of `run` is tied to its client: each stream with no file is carried over the wire.
struct Attachment {
    std::optional<TerminalSize> terminal;  // not set: pipes
    // Errors go with the output, because the client's two streams lead to one place.
    bool merge_error = false;
    // The broker fills this in, unless it cannot see the client's process.
    std::optional<ProcessIdentity> client;

    bool operator==(const Attachment&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("terminal", self.terminal);
        visit("merge_error", self.merge_error);
        visit("client", self.client);
    }
};

// What an attempt leaves for the broker to see to.
struct NodeOutcome {
    std::optional<std::string> node_fault;  // how a hook failed
    bool rejected = false;                  // by the prolog, so it never ran
    bool untidy = false;                    // its TMPDIR may still be there

    bool operator==(const NodeOutcome&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("node_fault", self.node_fault);
        visit("turned_away", self.rejected);
        visit("untidy", self.untidy);
    }
};

// What the broker wants of a launched attempt. Saying it twice is harmless.
enum class DesiredState : std::uint8_t { run, pause, cancel };
constexpr auto names(DesiredState /*tag*/) {
    return name_list("run", "pause", "cancel");
}

// The part of one node that an attempt holds.
struct Share {
    NodeId node = 0;
    std::int64_t cpus = 0;
    Bytes memory = 0;
    std::int64_t cores = 0;  // the physical cores that those CPUs come to
    RangeSet pinned;         // by the kernel's numbers, like `memory_nodes`
    RangeSet memory_nodes;
    Counts local_memory;  // what it books on each of those, by number
    std::vector<std::string> gpus;
    std::optional<Bytes> gpu_memory;  // not set: whole cards
    Counts use;

    bool operator==(const Share&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("node", self.node);
        visit("cpus", self.cpus);
        visit("memory_bytes", self.memory);
        visit("cores", self.cores);
        visit("pinned", self.pinned);
        visit("memory_nodes", self.memory_nodes);
        visit("local_memory", self.local_memory);
        visit("gpus", self.gpus);
        visit("gpu_memory_bytes", self.gpu_memory);
        visit("use", self.use);
    }
};
using Allocation = std::vector<Share>;

// The allocation must have one there.
const Share& share_on(const Allocation& allocation, NodeId node);

// A running attempt, as its executor sees it.
struct Progress {
    std::optional<std::int64_t> pid;
    Usage usage;
    std::optional<std::string> note;  // such as why it has not started, or is slow to end

    static void fields(auto& self, auto& visit) {
        visit("pid", self.pid);
        visit("usage", self.usage);
        visit("note", self.note);
    }
};

}  // namespace rmgr
