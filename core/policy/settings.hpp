// The tables of the config that control scheduling: the policy, queues, fair share and accounts.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/names.hpp"
#include "core/base/units.hpp"
#include "core/job/job.hpp"

namespace rmgr {

enum class Policy : std::uint8_t { fcfs, easy, hybrid, conservative, adaptive };
constexpr auto names(Policy /*tag*/) {
    return name_list("fcfs", "easy", "hybrid", "conservative", "adaptive");
}

enum class Preemption : std::uint8_t { pause, requeue };
constexpr auto names(Preemption /*tag*/) {
    return name_list("pause", "requeue");
}

// Reports a config key whose value has the right type, but cannot be used.
struct ConfigProblem {
    std::string key;
    std::string problem;
    std::string remedy;
};

struct SchedulerSettings {
    Policy policy = Policy::easy;
    std::int64_t promises = 16;  // Only the policy `hybrid` uses this.
    std::int64_t depth = 1000;   // One pass looks at this many waiting tasks.
    // Jobs without a time limit may pass the first waiting job for this long.
    Duration pass_grace = std::chrono::minutes{10};
    // Under `adaptive`, a job that has waited this long goes before all younger ones.
    Duration ageing = std::chrono::hours{48};
    std::string default_queue{rmgr::default_queue};

    static void fields(auto& self, auto& visit) {
        visit("policy", self.policy);
        visit("promises", self.promises);
        visit("depth", self.depth);
        visit("pass_grace_s", self.pass_grace);
        visit("ageing_s", self.ageing);
        visit("default_queue", self.default_queue);
    }
};

struct Caps {
    std::optional<std::int64_t> cpus;
    std::optional<std::int64_t> gpus;
    std::optional<std::int64_t> running;
};

struct QueueSettings {
    std::int64_t priority = 0;
    std::optional<Policy> policy;  // This and `promises` default to the scheduler's.
    std::optional<std::int64_t> promises;
    std::optional<Duration> default_time;
    std::optional<Duration> max_time;
    std::int64_t retries = 0;
    std::vector<std::string> nodes;    // An empty list means all nodes.
    std::vector<std::string> users;    // An empty list means all users, and `@name` is a group.
    std::vector<std::string> aliases;  // Scripts for other systems may use these names.
    Caps caps;
    Caps user_caps;
    std::optional<Preemption> preempt;
    std::optional<std::int64_t> preempt_signal;
    Duration preempt_grace = std::chrono::seconds{30};
    double discount = 0.5;  // The charge in a preemptible queue is reduced by this fraction.

    [[nodiscard]] std::optional<Duration> time_for(std::optional<Duration> asked) const {
        if (asked) return asked == no_time_limit ? std::nullopt : asked;
        return default_time ? default_time : max_time;
    }
    [[nodiscard]] std::optional<ConfigProblem> fault() const;
    static void fields(auto& self, auto& visit) {
        visit("priority", self.priority);
        visit("policy", self.policy);
        visit("promises", self.promises);
        visit("default_time_s", self.default_time);
        visit("max_time_s", self.max_time);
        visit("retries", self.retries);
        visit("nodes", self.nodes);
        visit("users", self.users);
        visit("aliases", self.aliases);
        visit("max_cpus", self.caps.cpus);
        visit("max_gpus", self.caps.gpus);
        visit("max_running", self.caps.running);
        visit("max_cpus_per_user", self.user_caps.cpus);
        visit("max_gpus_per_user", self.user_caps.gpus);
        visit("max_running_per_user", self.user_caps.running);
        visit("preempt", self.preempt);
        visit("preempt_signal", self.preempt_signal);
        visit("preempt_grace_s", self.preempt_grace);
        visit("discount", self.discount);
    }
};

struct FairShareSettings {
    bool enabled = true;
    Duration half_life = std::chrono::hours{24};
    std::int64_t gpu_cost = 8;  // One GPU is charged like this many CPUs.
    Counts weights;             // A user who is not listed has the weight 1.

    static void fields(auto& self, auto& visit) {
        visit("enabled", self.enabled);
        visit("half_life_s", self.half_life);
        visit("gpu_cost", self.gpu_cost);
        visit("weights", self.weights);
    }
};

struct AccountSettings {
    std::int64_t weight = 1;
    std::vector<std::string> users;  // They are written like a queue's users.
    std::vector<std::string> aliases;

    static void fields(auto& self, auto& visit) {
        visit("weight", self.weight);
        visit("users", self.users);
        visit("aliases", self.aliases);
    }
};

struct Policies {
    SchedulerSettings scheduler;
    FairShareSettings fair_share;
    std::map<std::string, QueueSettings> queues;
    std::map<std::string, AccountSettings> accounts;
    Duration grace{};  // A job may run this long beyond its time limit.

    [[nodiscard]] std::optional<ConfigProblem> fault() const;
    static void fields(auto& self, auto& visit) {
        visit("scheduler", self.scheduler);
        visit("fair_share", self.fair_share);
        visit("queues", self.queues);
        visit("accounts", self.accounts);
    }
};

}  // namespace rmgr
