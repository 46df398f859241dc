// Messages between a client and the broker about the connection and the whole instance.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/pool/machine.hpp"
#include "core/pool/node.hpp"
#include "core/sites/pilot.hpp"

namespace rmgr::message {

struct Done {
    static constexpr std::string_view type = "done";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// This is the first message in each direction. A client need not wait for the answer.
struct Hello {
    static constexpr std::string_view type = "hello";
    std::int64_t protocol = 0;
    std::string version;
    // The broker sets this to the client's node, unless that is the broker's own.
    std::optional<std::string> node;
    bool pooled = false;  // The broker sets this if other machines have joined.

    static void fields(auto& self, auto& visit) {
        visit("node", self.node);
        visit("pooled", self.pooled);
        visit("protocol", self.protocol);
        visit("version", self.version);
    }
};

struct Failure {
    static constexpr std::string_view type = "error";
    ErrorKind kind = ErrorKind::refused;
    std::string message;
    std::string hint;

    static Failure from(const Error& error) { return {error.kind(), error.what(), error.hint()}; }
    [[nodiscard]] Error error() const { return {kind, message, hint}; }
    static void fields(auto& self, auto& visit) {
        visit("kind", self.kind);
        visit("message", self.message);
        visit("hint", self.hint);
    }
};

// A node is `unavailable` while its owner uses it, or while the broker checks its failures.
enum class NodeState : std::uint8_t { online, unavailable, unreachable };
constexpr auto names(NodeState /*tag*/) {
    return name_list("online", "unavailable", "unreachable");
}

struct WorkerStatus {
    std::string name;
    std::optional<std::int64_t> pid;  // This is not set while the worker is down.
    std::int64_t cpus = 0;
    std::int64_t cpus_booked = 0;
    Bytes memory = 0;
    Bytes memory_booked = 0;
    std::optional<Drain> drain;
    NodeState state = NodeState::online;
    std::optional<std::string> detail;  // This says why the node is not online.
    bool remote = false;
    std::string version;

    static void fields(auto& self, auto& visit) {
        visit("name", self.name);
        visit("pid", self.pid);
        visit("cpus", self.cpus);
        visit("cpus_booked", self.cpus_booked);
        visit("memory_bytes", self.memory);
        visit("memory_booked_bytes", self.memory_booked);
        visit("drain", self.drain);
        visit("state", self.state);
        visit("detail", self.detail);
        visit("remote", self.remote);
        visit("version", self.version);
    }
};

struct InstanceStatus {
    static constexpr std::string_view type = "instance";
    std::string mode;
    std::string version;
    std::int64_t broker_pid = 0;
    WallTime started_at;
    std::string database;
    std::string socket;
    std::string config;
    std::vector<WorkerStatus> workers;
    Confinement confinement = Confinement::none;
    std::vector<Limitation> not_enforced;
    std::optional<std::string> storage_problem;  // This says why new jobs are being refused.
    std::vector<Limitation> stopped;  // These are rmgr's own processes that a signal has stopped.
    std::int64_t held = 0;
    std::int64_t pending = 0;
    std::int64_t running = 0;
    std::int64_t paused = 0;
    std::optional<std::string> listen;  // This is the address at which the broker accepts workers.
    std::string policy;
    std::vector<Borrower> brokers;
    // These three are set only on a shared instance.
    std::optional<std::string> service_user;
    std::optional<std::string> allow;
    std::optional<std::int64_t> launcher_pid;

    static void fields(auto& self, auto& visit) {
        visit("mode", self.mode);
        visit("service_user", self.service_user);
        visit("allow", self.allow);
        visit("launcher_pid", self.launcher_pid);
        visit("version", self.version);
        visit("broker_pid", self.broker_pid);
        visit("started_at", self.started_at);
        visit("database", self.database);
        visit("socket", self.socket);
        visit("config", self.config);
        visit("listen", self.listen);
        visit("policy", self.policy);
        visit("brokers", self.brokers);
        visit("workers", self.workers);
        visit("confinement", self.confinement);
        visit("not_enforced", self.not_enforced);
        visit("storage_problem", self.storage_problem);
        visit("stopped", self.stopped);
        visit("held", self.held);
        visit("pending", self.pending);
        visit("running", self.running);
        visit("paused", self.paused);
    }
};

struct Status {
    static constexpr std::string_view type = "status";
    using Reply = InstanceStatus;
    static constexpr bool changes_state = false;

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// This is the broker's last message to every client.
struct Goodbye {
    static constexpr std::string_view type = "goodbye";
    bool restarting = false;
    std::int64_t left_running = 0;
    std::optional<Failure> storage_problem;  // This is set if unfinished jobs could not be saved.

    static void fields(auto& self, auto& visit) {
        visit("restarting", self.restarting);
        visit("left_running", self.left_running);
        visit("storage_problem", self.storage_problem);
    }
};

// The broker accepts this from a client of any version, so that an upgrade can replace it.
struct Stop {
    static constexpr std::string_view type = "stop";
    using Reply = Goodbye;
    static constexpr bool changes_state = true;
    bool cancel = false;
    bool restarting = false;

    static void fields(auto& self, auto& visit) {
        visit("cancel", self.cancel);
        visit("restarting", self.restarting);
    }
};

}  // namespace rmgr::message
