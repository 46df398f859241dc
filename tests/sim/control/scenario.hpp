// The kind of instance that a seed simulates, and the configs that it gets.
#pragma once

#include "core/config/config.hpp"
#include "tests/sim/dice.hpp"

namespace rmgr::sim {

struct Scenario {
    bool is_shared = false;
    std::int64_t remote_nodes = 0;
    bool has_sites = false;
    bool has_gpus = false;
    bool has_waiting_jobs = false;  // Some jobs submit others and wait for them.
    // Without policies there is one `fcfs` queue, and nothing lets a job pass an earlier one.
    bool has_policies = false;
};

Scenario scenario_of(std::uint64_t seed);
Config random_config(Dice& dice, const Scenario& scenario);

}  // namespace rmgr::sim
