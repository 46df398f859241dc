#include "core/control/reports/offer.hpp"

#include <algorithm>
#include <set>

#include "core/control/jobs/queues.hpp"

namespace rmgr::control {

message::Offer offer_to(const User& user, State& state) {
    const Config& config = state.config();
    const Policies& policies = config.policies;
    message::Offer offer{.next_id = state.storage().last_job() + 1};
    const auto add_queue = [&](const std::string& name) {
        const QueueSettings& queue = queue_of({.queue = name}, policies);
        offer.queues.push_back(
            {name, queue.aliases, queue.max_time, queue.time_for({}), queue.nodes});
    };
    add_queue(policies.scheduler.default_queue);
    for (const auto& [name, queue] : policies.queues) {
        if (name != policies.scheduler.default_queue) add_queue(name);
    }
    for (const auto& [name, account] : policies.accounts)
        offer.accounts.push_back(
            {name, account.aliases, account.users.empty() || user.is_among(account.users)});

    std::set<std::string> counted;
    std::set<std::string> models;
    for (const auto& [name, count] : config.pool.counted) counted.insert(name);
    for (const auto& [id, node] : state.cluster().pool().nodes()) {
        offer.nodes.push_back(node.spec.name);
        offer.most_cpus = std::max(offer.most_cpus, node.spec.capacity.cpus);
        offer.most_memory = std::max(offer.most_memory, node.spec.capacity.memory);
        for (const auto& [name, count] : node.spec.counted) counted.insert(name);
        for (const Gpu& gpu : node.spec.graph->topology().gpus) models.insert(gpu.model);
    }
    offer.counted.assign(counted.begin(), counted.end());
    offer.gpu_models.assign(models.begin(), models.end());
    return offer;
}

}  // namespace rmgr::control
