// Between the broker and a worker on another machine, besides what any worker says.
#pragma once

#include "core/config/node_settings.hpp"
#include "core/pool/machine.hpp"

namespace rmgr {

// A directory service may have many thousands of accounts, so a worker lists only this many.
constexpr std::size_t most_listed_users = 500;

// What a worker says of itself.
struct Introduction {
    std::string version;
    std::string user;  // that it runs as
    bool has_launcher = false;
    std::string socket;  // on which its machine's commands reach the broker
    NodeSettings settings;
    std::vector<std::string> accounts;  // each NAME:UID
    std::string host;
    std::optional<Duration> life;  // of one that will end
    Duration age{};
    bool opens_scripts = false;  // false for a worker of the first release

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

// What the broker stores about a remote node, so that it can accept jobs for a node that is away.
struct NodeFacts {
    Introduction introduction;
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

// Worker: its first message. The answer is a Welcome, or a Failure that is final if it is
// `refused`. Later, a Failure that is `not_found` says that the node was removed.
struct Join {
    static constexpr std::string_view type = "join";
    std::int64_t protocol = 0;
    std::int64_t oldest_protocol = 0;
    std::string name;
    std::string token;
    std::string secret;  // its own, by which it is known from then on
    Introduction introduction;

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
    // After this much silence, either side hangs up.
    [[nodiscard]] Duration patience() const { return 3 * beat(); }

    static void fields(auto& self, auto& visit) {
        visit("lease_s", self.lease);
        visit("only_user", self.only_user);
    }
};

// Worker: at each beat. The lease runs from `sent` once the Pong has come, while the broker counts
// it from the Ping's arrival, which is later.
struct Ping {
    static constexpr std::string_view type = "ping";
    Duration sent{};  // on the worker's clock that counts sleep
    WallTime clock;
    Duration round_trip{};
    double load = 0;
    std::optional<Disks> disks;  // if they have changed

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

// Worker: a process of its machine has connected, and is to be a client of the broker.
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
