// The additional messages between the broker and a worker on another machine.
#pragma once

#include "core/config/node_settings.hpp"
#include "core/pool/machine.hpp"

namespace rmgr {

// A directory service may have many thousands of accounts, so a worker lists only this many.
constexpr std::size_t most_listed_users = 500;

// With this, a remote worker describes itself.
struct WorkerInfo {
    std::string version;
    std::string user;  // The worker runs as this user.
    bool has_launcher = false;
    std::string socket;  // Commands on the worker's machine reach the broker through this socket.
    NodeSettings settings;
    std::vector<std::string> accounts;  // Each is NAME:UID.
    std::string host;
    std::optional<Duration> life;  // This is set only for a worker with a limited lifetime.
    Duration age{};
    bool opens_scripts = false;  // This is false for a worker of the first release.

    static void fields(auto& self, auto& visit) {
        visit("opens_scripts", self.opens_scripts);
        visit("version", self.version);
        visit("user", self.user);
        visit("has_launcher", self.has_launcher);
        visit("socket", self.socket);
        visit("settings", self.settings);
        visit("accounts", self.accounts);
        visit("host", self.host);
        visit("life_s", self.life);
        visit("age_s", self.age);
    }
};

// The broker stores this about a remote node, so that it can accept jobs for a node that is away.
struct NodeFacts {
    WorkerInfo introduction;
    Machine found;
    std::optional<std::string> only_user;
    Duration lease{};

    static void fields(auto& self, auto& visit) {
        visit("introduction", self.introduction);
        visit("found", self.found);
        visit("only_user", self.only_user);
        visit("lease_s", self.lease);
    }
};

// The worker sends this first. The answer is a Welcome or a Failure, which is final if its kind is
// `refused`. A later Failure of kind `not_found` means that the node was removed.
struct Join {
    static constexpr std::string_view type = "join";
    std::int64_t protocol = 0;
    std::int64_t oldest_protocol = 0;
    std::string name;
    std::string token;
    // The worker chooses this secret, and the broker recognises it by that from then on.
    std::string secret;
    WorkerInfo introduction;

    static void fields(auto& self, auto& visit) {
        visit("protocol", self.protocol);
        visit("oldest_protocol", self.oldest_protocol);
        visit("name", self.name);
        visit("token", self.token);
        visit("secret", self.secret);
        visit("introduction", self.introduction);
    }
};

struct Welcome {
    static constexpr std::string_view type = "welcome";
    Duration lease{};
    std::optional<std::string> only_user;

    [[nodiscard]] Duration beat() const {
        return std::min<Duration>(lease / 8, std::chrono::seconds{10});
    }
    // Either side closes the connection after this much silence.
    [[nodiscard]] Duration patience() const { return 3 * beat(); }

    static void fields(auto& self, auto& visit) {
        visit("lease_s", self.lease);
        visit("only_user", self.only_user);
    }
};

// The worker sends this at each heartbeat. Once the Pong has arrived, the worker counts its lease
// from `sent`. The broker counts it from the Ping's arrival, which is later.
struct Ping {
    static constexpr std::string_view type = "ping";
    Duration sent{};  // This uses the worker's clock that keeps running during suspend.
    WallTime clock;
    Duration round_trip{};
    double load = 0;
    std::optional<Disks> disks;  // This is set only if they have changed.

    static void fields(auto& self, auto& visit) {
        visit("sent_s", self.sent);
        visit("clock", self.clock);
        visit("round_trip_s", self.round_trip);
        visit("load", self.load);
        visit("disks", self.disks);
    }
};

struct Pong {
    static constexpr std::string_view type = "pong";
    Duration sent{};

    static void fields(auto& self, auto& visit) { visit("sent_s", self.sent); }
};

// The worker sends this when a process on its machine has connected, to make it a client of the
// broker.
struct TunnelOpen {
    static constexpr std::string_view type = "tunnel_open";
    std::int64_t id = 0;
    std::uint32_t uid = 0;
    std::string user;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("uid", self.uid);
        visit("user", self.user);
    }
};

}  // namespace rmgr
