// The requests of `why`, `usage`, `config reload` and `resource reserve`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/policy/fair_share.hpp"
#include "core/state/event.hpp"
#include "core/why/explanation.hpp"

namespace rmgr::message {

struct Explained {
    static constexpr std::string_view type = "explained";
    Explanation explanation;

    static void fields(auto& self, auto& visit) { visit("explanation", self.explanation); }
};

struct Why {
    static constexpr std::string_view type = "why";
    using Reply = Explained;
    static constexpr bool changes_state = false;
    JobId id = 0;

    static void fields(auto& self, auto& visit) { visit("id", self.id); }
};

// A line without a user is the total of its account.
struct UsageLine {
    std::optional<std::string> account;
    std::optional<std::string> user;
    std::int64_t weight = 1;
    double share = 0;         // The weights give it this share of the whole instance.
    double recent_share = 0;  // This is its share of all recent charges.
    double recent = 0;        // These are its charges, decayed by the half-life.
    Consumption consumption;

    static void fields(auto& self, auto& visit) {
        visit("account", self.account);
        visit("user", self.user);
        visit("weight", self.weight);
        visit("share", self.share);
        visit("recent_share", self.recent_share);
        visit("recent_cpu_s", self.recent);
        Consumption::fields(self.consumption, visit);
    }
};

// This is what one user consumed in one account and queue.
struct UsagePart {
    Owner owner;
    Consumption consumption;

    static void fields(auto& self, auto& visit) {
        visit("account", self.owner.account);
        visit("user", self.owner.user);
        visit("queue", self.owner.queue);
        Consumption::fields(self.consumption, visit);
    }
};

struct UsageReport {
    static constexpr std::string_view type = "usage_report";
    std::optional<WallTime> first;  // Nothing was consumed before this time.
    Duration half_life{};
    std::vector<UsageLine> usage;
    std::vector<UsagePart> parts;

    static void fields(auto& self, auto& visit) {
        visit("first", self.first);
        visit("half_life_s", self.half_life);
        visit("usage", self.usage);
        visit("parts", self.parts);
    }
};

// Usage is kept by the hour, so both times are rounded down to a full hour.
struct UsageQuery {
    static constexpr std::string_view type = "usage";
    using Reply = UsageReport;
    static constexpr bool changes_state = false;
    std::optional<WallTime> since;
    std::optional<WallTime> until;

    static void fields(auto& self, auto& visit) {
        visit("since", self.since);
        visit("until", self.until);
    }
};

struct Reloaded {
    static constexpr std::string_view type = "reloaded";
    std::vector<std::string> warnings;

    static void fields(auto& self, auto& visit) { visit("warnings", self.warnings); }
};

struct Reload {
    static constexpr std::string_view type = "reload";
    using Reply = Reloaded;
    static constexpr bool changes_state = true;

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct Reserved {
    static constexpr std::string_view type = "reserved";
    std::int64_t id = 0;
    // These running jobs may not have ended when the reservation begins.
    std::vector<JobId> overrunning;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("overrunning", self.overrunning);
    }
};

// If no amount is given, whole nodes are reserved.
struct Reserve {
    static constexpr std::string_view type = "reserve";
    using Reply = Reserved;
    static constexpr bool changes_state = true;
    std::string token;
    std::vector<std::string> nodes;  // An empty list means all nodes.
    WallTime begin;
    WallTime end;
    std::vector<std::string> users;
    std::int64_t cpus = 0;
    Bytes memory = 0;
    std::int64_t gpus = 0;
    std::string reason;

    static void fields(auto& self, auto& visit) {
        visit("token", self.token);
        visit("nodes", self.nodes);
        visit("begin", self.begin);
        visit("end", self.end);
        visit("users", self.users);
        visit("cpus", self.cpus);
        visit("memory_bytes", self.memory);
        visit("gpus", self.gpus);
        visit("reason", self.reason);
    }
};

struct Unreserve {
    static constexpr std::string_view type = "unreserve";
    using Reply = Reserved;
    static constexpr bool changes_state = true;
    std::int64_t id = 0;

    static void fields(auto& self, auto& visit) { visit("id", self.id); }
};

}  // namespace rmgr::message
