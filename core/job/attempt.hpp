// One run of a task: where it was placed, what its executor is told, and how it ended.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/job/job.hpp"

namespace rmgr {

// In a result's detail, it marks an attempt that ended with no word from its node.
constexpr std::string_view was_unreachable = "was unreachable";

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
inline bool is_chore(const AttemptKey& key) {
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
};
constexpr auto names(Reason /*tag*/) {
    return name_list("exit", "signal", "timeout", "cpu_time", "out_of_memory", "launch", "transfer",
                     "lost");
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

// What a shared instance adds to a launch.
struct Tenancy {
    std::string user;
    std::vector<std::string> closed_devices;  // as in Gpu
    std::optional<std::string> tmp_prefix;    // the start of its TMPDIR's path

    static void fields(auto& self, auto& visit) {
        visit("user", self.user);
        visit("closed_devices", self.closed_devices);
        visit("tmp_prefix", self.tmp_prefix);
    }
};

// Programs that the instance's own user runs before and after an attempt.
struct Hooks {
    std::optional<std::string> prolog;
    std::optional<std::string> epilog;
    Duration time{};  // for each
    std::vector<std::string> environment;

    static void fields(auto& self, auto& visit) {
        visit("prolog", self.prolog);
        visit("epilog", self.epilog);
        visit("time_s", self.time);
        visit("environment", self.environment);
    }
};

// What an attempt leaves for the broker to see to.
struct Aftermath {
    std::optional<std::string> node_fault;  // how a hook failed
    bool turned_away = false;               // by the prolog, so it never ran
    bool untidy = false;                    // its TMPDIR may still be there

    bool operator==(const Aftermath&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("node_fault", self.node_fault);
        visit("turned_away", self.turned_away);
        visit("untidy", self.untidy);
    }
};

// The streams that go back to the machine that the job came from, because it has their files.
struct ReturnedLogs {
    bool output = false;
    bool error = false;
    bool merged = false;  // the error goes with the output
    bool named = false;   // the output's file is made even if it stays empty

    static void fields(auto& self, auto& visit) {
        visit("output", self.output);
        visit("error", self.error);
        visit("merged", self.merged);
        visit("named", self.named);
    }
};

struct Scratch {
    std::string folder;
    std::vector<std::string> fetch;  // below it
    bool is_filled = true;           // or else the job makes it, and it is only removed afterwards

    static void fields(auto& self, auto& visit) {
        visit("folder", self.folder);
        visit("fetch", self.fetch);
        visit("is_filled", self.is_filled);
    }
};

struct HostFile {
    std::string path;
    std::string text;

    static void fields(auto& self, auto& visit) {
        visit("path", self.path);
        visit("text", self.text);
    }
};

// All that is needed to run an attempt on one node.
struct Launch {
    AttemptKey key;
    std::vector<std::string> command;
    std::string cwd;
    Context context;  // its environment is the job's whole environment
    // Absolute. Not set: the attachment's stream, or else /dev/null. Equal paths share one file.
    std::optional<std::string> input;
    std::optional<std::string> output;
    std::optional<std::string> error;
    std::optional<Attachment> attachment;
    Limits limits;
    RangeSet pinned;        // CPUs, by the kernel's numbers; none: it runs on the shared ones
    RangeSet memory_nodes;  // none: any
    bool discard_empty_log = false;  // `output` is of rmgr's naming, and goes if nothing is in it
    // Attempts with the same slot book the same amounts, so one can take over from another. Empty
    // for those that cannot.
    std::string slot;
    std::optional<Tenancy> tenancy;  // not set: it runs as the instance's own user
    std::optional<Hooks> hooks;
    bool continues_log = false;          // an earlier attempt may have written to it
    std::optional<std::string> refusal;  // set: it is not started, but fails with this
    bool leased = false;
    std::optional<ReturnedLogs> returned;
    std::optional<Scratch> scratch;
    std::optional<HostFile> hosts;

    // Whether its executor makes some of its streams.
    [[nodiscard]] bool has_piped_streams() const { return attachment || returned; }

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("command", self.command);
        visit("cwd", self.cwd);
        visit("context", self.context);
        visit("input", self.input);
        visit("output", self.output);
        visit("error", self.error);
        visit("attachment", self.attachment);
        visit("limits", self.limits);
        visit("pinned", self.pinned);
        visit("memory_nodes", self.memory_nodes);
        visit("discard_empty_log", self.discard_empty_log);
        visit("slot", self.slot);
        visit("tenancy", self.tenancy);
        visit("hooks", self.hooks);
        visit("continues_log", self.continues_log);
        visit("refusal", self.refusal);
        visit("leased", self.leased);
        visit("returned", self.returned);
        visit("scratch", self.scratch);
        visit("hosts", self.hosts);
    }
};

// What the broker wants of a launched attempt. Saying it twice is harmless.
enum class Wish : std::uint8_t { run, pause, cancel };
constexpr auto names(Wish /*tag*/) {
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
