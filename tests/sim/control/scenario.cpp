#include "tests/sim/control/scenario.hpp"

#include "tests/sim/control/require.hpp"
#include "tests/sim/control/timers.hpp"

namespace rmgr::sim {
namespace {

void add_policies(Dice& dice, Policies& policies) {
    policies.scheduler.policy = static_cast<Policy>(dice.pick(0, 4));
    if (dice.one_in(4)) policies.scheduler.depth = 3;
    if (!dice.one_in(5)) {
        policies.queues["idle"] = {.priority = -1,
                                   .preempt = static_cast<Preemption>(dice.pick(0, 1)),
                                   .preempt_grace = 300ms};
    }
    if (!dice.one_in(5)) {
        QueueSettings& queue = policies.queues["short"];
        queue = {.priority = 1, .max_time = 10s, .retries = dice.pick(0, 1)};
        if (dice.one_in(2)) queue.user_caps.running = dice.pick(1, 3);
        if (dice.one_in(3)) queue.caps.cpus = dice.pick(2, 4);
        if (dice.one_in(4)) queue.nodes = {"head", "node1"};
    }
    if (dice.one_in(3)) policies.accounts["lab"] = {.weight = 2, .users = {"alice", "@admins"}};
}

SiteSettings random_site(Dice& dice, const Scenario& scenario) {
    return {.kind = dice.one_in(4) ? SiteKind::rmgr : SiteKind::slurm,
            .cpus = 2,
            .gpus = scenario.has_gpus ? dice.pick(0, 1) : 0,
            .time = dice.pick(1, 3) * 1min,
            .max_pilots = dice.pick(1, 3),
            .delay = 1s,
            .idle_timeout = 10s,
            .queue_timeout = 30s,
            .connect_timeout = 20s,
            .poll_interval = 4s,
            .retry_delay = 2s,
            .pause_after = 2};
}

}  // namespace

Scenario scenario_of(std::uint64_t seed) {
    Dice dice{~seed};
    if (dice.one_in(6)) return {.remote_nodes = dice.pick(0, 2)};
    return {.is_shared = dice.one_in(2),
            .remote_nodes = dice.pick(0, 3),
            .has_sites = dice.one_in(2),
            .has_gpus = dice.one_in(3),
            .has_waiting_jobs = dice.one_in(3),
            .has_policies = true};
}

Config random_config(Dice& dice, const Scenario& scenario) {
    Config config;
    config.policies.grace = config.limits.grace = 1s;
    config.policies.scheduler.policy = Policy::fcfs;
    config.pool.lease = dice.pick(1, 3) * 10s;
    config.pool.drain_after = dice.pick(0, 3);
    if (scenario.remote_nodes > 0) config.pool.listen = dice.one_in(2) ? ":7000" : ":7001";
    config.history.prune_every = 1min;
    config.access.admin_group = "admins";
    if (dice.one_in(4)) config.access.max_jobs = 5;
    if (dice.one_in(3)) config.hooks.prolog = "/etc/prolog";
    if (dice.one_in(3)) config.offer = {.idle = 1min, .move_after = 3s};
    if (scenario.has_policies) {
        if (dice.one_in(4)) config.resources.cpus = dice.pick(scenario.has_sites ? 0 : 1, 2);
        if (dice.one_in(4)) config.limits.memory_per_cpu.reset();
        if (!dice.one_in(4)) config.pool.counted["licence"] = dice.pick(1, 2);
        add_policies(dice, config.policies);
    }
    for (const char* name : {"campus", "cloud"}) {
        if (scenario.has_sites && !dice.one_in(3)) config.sites[name] = random_site(dice, scenario);
    }
    const auto problem = config.fault();
    require(!problem, "the config is valid", problem ? problem->key + ' ' + problem->problem : "");
    return config;
}

}  // namespace rmgr::sim
