// How an instance schedules: its policy, its queues and its shares. These are tables of the config.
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

// A key whose value is fine by itself, but not beside the others.
struct ConfigProblem {
    std::string key;
    std::string problem;
    std::string remedy;
};

struct SchedulerSettings {
    Policy policy = Policy::easy;
    std::int64_t promises = 16;  // under `hybrid`
    std::int64_t depth = 1000;   // waiting tasks that one pass looks at
    // How long the first waiting job may be passed by jobs that have no time limit.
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
    std::optional<Policy> policy;  // not set, like the next: the scheduler's
    std::optional<std::int64_t> promises;
    std::optional<Duration> default_time;
    std::optional<Duration> max_time;
    std::int64_t retries = 0;
    std::vector<std::string> nodes;    // none: all
    std::vector<std::string> users;    // none: all; `@name` is a group
    std::vector<std::string> aliases;  // what other systems' scripts call it
    Caps caps;
    Caps user_caps;
    std::optional<Preemption> preempt;
    std::optional<std::int64_t> preempt_signal;
    Duration preempt_grace = std::chrono::seconds{30};
    double discount = 0.5;  // of a preemptible queue's charge

    [[nodiscard]] std::optional<Duration> time_for(std::optional<Duration> asked) const {
        if (asked) return asked;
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
    std::int64_t gpu_cost = 8;  // in CPUs
    Counts weights;             // of users; 1 unless given

    static void fields(auto& self, auto& visit) {
        visit("enabled", self.enabled);
        visit("half_life_s", self.half_life);
        visit("gpu_cost", self.gpu_cost);
        visit("weights", self.weights);
    }
};

struct AccountSettings {
    std::int64_t weight = 1;
    std::vector<std::string> users;  // as a queue's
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
    Duration grace{};  // how long a job may outlast its time limit

    [[nodiscard]] std::optional<ConfigProblem> fault() const;
    static void fields(auto& self, auto& visit) {
        visit("scheduler", self.scheduler);
        visit("fair_share", self.fair_share);
        visit("queues", self.queues);
        visit("accounts", self.accounts);
    }
};

}  // namespace rmgr
