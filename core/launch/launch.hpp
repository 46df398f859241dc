// What an executor is told, to run an attempt on one node.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/job/attempt.hpp"

namespace rmgr {

// What a shared instance adds to a launch.
struct RunAs {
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

// Where the text that the attempt before left in the job's named logs is kept.
struct EarlierLogs {
    std::optional<std::string> output;
    std::optional<std::string> error;

    static void fields(auto& self, auto& visit) {
        visit("output", self.output);
        visit("error", self.error);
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
    std::optional<RunAs> run_as;  // not set: it runs as the instance's own user
    std::optional<Hooks> hooks;
    bool continues_log = false;          // its logs are not emptied first
    std::optional<std::string> refusal;  // set: it is not started, but fails with this
    bool leased = false;
    std::optional<ReturnedLogs> returned;
    std::optional<Scratch> scratch;
    std::optional<HostFile> hosts;
    bool bash_line = false;  // the command is `bash -c LINE`, which sh runs if there is no bash
    Bytes log_limit = 0;     // for a log of rmgr's naming; 0: none
    EarlierLogs earlier;
    // It is a user's job, and was not written for another system. Only then are named logs piped,
    // and the processes that it leaves behind waited for.
    bool native = false;
    // Of its node, for a user's job, which the kernel is to kill before rmgr when that runs out.
    std::optional<Bytes> node_memory;
    bool survives_oom_kill = false;  // the processes that the kernel did not choose run on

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
