// An attempt is one run of a task. This file describes where it was placed and how it ended.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/job/job.hpp"

namespace rmgr {

using NodeId = std::int64_t;

// This node is the broker's own machine.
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

// A system task is a process that the broker runs for its own purposes. It belongs to no job.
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
    incomplete,  // The command exited with 0, but work was cut short or output was lost.
};
constexpr auto names(Reason /*tag*/) {
    return name_list("exit", "signal", "timeout", "cpu_time", "out_of_memory", "launch", "transfer",
                     "lost", "incomplete");
}

struct Usage {
    std::optional<Duration> cpu;
    std::optional<Bytes> peak_memory;
    std::optional<Duration> run_time;  // Pauses and machine sleep are not counted.

    bool operator==(const Usage&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("cpu_s", self.cpu);
        visit("peak_memory_bytes", self.peak_memory);
        visit("run_s", self.run_time);
    }
};

// A result exists only after every process of the attempt has ended.
struct Result {
    JobState state = JobState::succeeded;  // It is succeeded, failed or cancelled.
    std::optional<Reason> reason;          // Only a failure has a reason.
    std::optional<std::int64_t> exit_code;
    std::optional<std::int64_t> signal;
    std::optional<std::string> detail;  // It adds to the codes, as in why a launch failed.
    // A failed `run` has no log, so its last output is here.
    std::optional<std::string> error_tail;
    // This is how much a job of `run` wrote, even if it never arrived.
    std::optional<Bytes> streamed;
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

// Returns `exited with 3` or `was killed by signal 9`, and nothing for other kinds of ending.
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

// Identifies a process even after its pid has been reused.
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

// Connects a job of `run` to its client. Each stream that has no file is sent to the client.
struct Attachment {
    std::optional<TerminalSize> terminal;  // Without a terminal, the job gets pipes.
    // Errors are merged into the output if the client's two streams lead to the same place.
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

// Reports what an attempt has revealed about its node, or left there, so that the broker can act.
struct NodeOutcome {
    std::optional<std::string> node_fault;  // This says how a hook failed.
    bool rejected = false;                  // The prolog has rejected the attempt, so it never ran.
    bool untidy = false;                    // The attempt's TMPDIR may still exist.

    bool operator==(const NodeOutcome&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("node_fault", self.node_fault);
        visit("turned_away", self.rejected);
        visit("untidy", self.untidy);
    }
};

// The broker sends a state instead of a command, so that repeating the message is harmless.
enum class DesiredState : std::uint8_t { run, pause, cancel };
constexpr auto names(DesiredState /*tag*/) {
    return name_list("run", "pause", "cancel");
}

// A share is the part of one node that an attempt holds.
struct Share {
    NodeId node = 0;
    std::int64_t cpus = 0;
    Bytes memory = 0;
    std::int64_t cores = 0;  // This is the number of physical cores behind `cpus`.
    RangeSet pinned;         // This set and the next use the kernel's numbers.
    RangeSet memory_nodes;
    Counts local_memory;  // This is the memory booked on each NUMA node, by its number.
    std::vector<std::string> gpus;
    std::optional<Bytes> gpu_memory;  // Without it, the attempt holds whole cards.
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

// The allocation must include the node.
const Share& share_on(const Allocation& allocation, NodeId node);

// An executor reports this about a running attempt.
struct Progress {
    std::optional<std::int64_t> pid;
    Usage usage;
    std::optional<std::string> note;  // It may say why the attempt is slow to start or end.

    static void fields(auto& self, auto& visit) {
        visit("pid", self.pid);
        visit("usage", self.usage);
        visit("note", self.note);
    }
};

}  // namespace rmgr
