// `rmgr config reload`.
#include <fmt/core.h>
#include <grp.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "cmd/api/config/config_file.hpp"
#include "cmd/broker/broker.hpp"
#include "core/base/text.hpp"

namespace rmgr {
namespace {

std::vector<std::string> warnings_about(const Config& config, const ClusterState& cluster) {
    const Policies& policies = config.policies;
    std::vector<std::string> warnings;
    for (const auto& [name, queue] : policies.queues) {
        for (const std::string& node : queue.nodes) {
            const auto has_name = [&](const auto& known) { return known.second.spec.name == node; };
            if (std::ranges::any_of(cluster.pool().nodes(), has_name)) continue;
            warnings.push_back(
                fmt::format("queue {} names node {}, which has not joined", name, in_quotes(node)));
        }
    }
    const auto& admins = config.access.admin_group;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread
    if (admins && ::getgrnam(admins->c_str()) == nullptr)
        warnings.push_back(
            fmt::format("there is no group {}, so only root is an admin", in_quotes(*admins)));
    std::set<std::string> gone;
    for (const auto& [id, job] : cluster.jobs()) {
        const std::string& queue = job.subqueue().owner.queue;
        if (queue == default_queue || policies.queues.contains(queue) || !gone.insert(queue).second)
            continue;
        warnings.push_back(fmt::format(
            "queue {} is gone but still has jobs, which go on under the default settings", queue));
    }
    return warnings;
}

}  // namespace

// A bad file throws before anything has changed.
message::Reloaded Broker::reload() {
    Config config = load_trusted_config(options_.instance, ::geteuid());
    books_.require_writable();
    std::swap(options_.config, config);
    try {
        listen();
    } catch (const Error&) {
        options_.config = std::move(config);
        throw;
    }
    Post& own = roster_.at(local_node);
    own.facts.introduction.settings = settings_of(options_.config);
    books_.engine().configure(options_.config.policies);
    pilots_.reconfigure();
    books_.engine().set_pool_counts(options_.config.pool.counted);
    if (own.pid) describe_node(local_node);
    if (own.pid && (config.offer.any() || options_.config.offer.any())) offer(local_node);

    return {warnings_about(options_.config, books_.cluster())};
}

}  // namespace rmgr
