// Everything that an executor needs to run an attempt on one node.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/job/attempt.hpp"

namespace rmgr {

// A shared instance runs each attempt as its owner, with these settings.
struct RunAs {
    std::string user;
    std::vector<std::string> closed_devices;  // They are written like Gpu::devices.
    std::optional<std::string> tmp_prefix;    // The path of the attempt's TMPDIR starts with this.

    static void fields(auto& self, auto& visit) {
        visit("user", self.user);
        visit("closed_devices", self.closed_devices);
        visit("tmp_prefix", self.tmp_prefix);
    }
};

// The instance's own user runs these programs before and after an attempt.
struct Hooks {
    std::optional<std::string> prolog;
    std::optional<std::string> epilog;
    Duration time{};  // Each program has this time limit.
    std::vector<std::string> environment;

    static void fields(auto& self, auto& visit) {
        visit("prolog", self.prolog);
        visit("epilog", self.epilog);
        visit("time_s", self.time);
        visit("environment", self.environment);
    }
};

// These streams are sent back to the submitting machine, because their files are there.
struct ReturnedLogs {
    bool output = false;
    bool error = false;
    bool merged = false;  // Errors go to the output.
    bool named = false;   // The output file is created even if it stays empty.

    static void fields(auto& self, auto& visit) {
        visit("output", self.output);
        visit("error", self.error);
        visit("merged", self.merged);
        visit("named", self.named);
    }
};

struct Scratch {
    std::string folder;
    std::vector<std::string> fetch;  // These paths are relative to `folder`.
    bool is_filled = true;           // If false, the job creates the folder itself.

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

// The previous attempt's named logs are moved to these paths.
struct EarlierLogs {
    std::optional<std::string> output;
    std::optional<std::string> error;

    static void fields(auto& self, auto& visit) {
        visit("output", self.output);
        visit("error", self.error);
    }
};

struct Launch {
    AttemptKey key;
    std::vector<std::string> command;
    std::string cwd;
    Context context;  // Its environment is complete, so the executor adds none of its own.
    // These paths are absolute, and equal paths share one file. A stream without a path uses the
    // attachment, or else /dev/null.
    std::optional<std::string> input;
    std::optional<std::string> output;
    std::optional<std::string> error;
    std::optional<Attachment> attachment;
    Limits limits;
    RangeSet pinned;  // These are kernel CPU numbers. If it is empty, the shared CPUs are used.
    RangeSet memory_nodes;           // If it is empty, any NUMA node may be used.
    bool discard_empty_log = false;  // rmgr has named `output`, and deletes it if it stays empty.
    // Attempts with the same slot book the same amounts, so a prefetched one can replace one that
    // ends. The slot is empty if that is not possible.
    std::string slot;
    std::optional<RunAs> run_as;  // Without it, the attempt runs as the instance's own user.
    std::optional<Hooks> hooks;
    bool continues_log = false;          // The logs are not emptied first.
    std::optional<std::string> refusal;  // If set, the attempt fails with this instead of starting.
    bool leased = false;
    std::optional<ReturnedLogs> returned;
    std::optional<Scratch> scratch;
    std::optional<HostFile> hosts;
    bool bash_line = false;  // The command is `bash -c LINE`, which sh runs if there is no bash.
    Bytes log_limit = 0;     // This limits a log that rmgr has named, unless it is 0.
    EarlierLogs earlier;
    // A native job is a user's job that was not written for another system. Only for those does the
    // executor pipe named logs, and wait for processes that are left behind.
    bool native = false;
    // A user's job gets its node's memory size, so that the kernel can be told to kill it before
    // rmgr.
    std::optional<Bytes> node_memory;
    bool survives_oom_kill = false;  // The job continues after the kernel kills one process.

    // Returns true if the executor creates some of the streams.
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
        visit("tenancy", self.run_as);
        visit("hooks", self.hooks);
        visit("continues_log", self.continues_log);
        visit("refusal", self.refusal);
        visit("leased", self.leased);
        visit("returned", self.returned);
        visit("scratch", self.scratch);
        visit("hosts", self.hosts);
        visit("bash_line", self.bash_line);
        visit("log_limit_bytes", self.log_limit);
        visit("earlier", self.earlier);
        visit("native", self.native);
        visit("node_memory_bytes", self.node_memory);
        visit("survives_oom_kill", self.survives_oom_kill);
    }
};

}  // namespace rmgr
