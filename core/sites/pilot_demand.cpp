#include "core/sites/pilot_demand.hpp"

#include <algorithm>
#include <cmath>

namespace rmgr {
namespace {

std::int64_t ready_tasks(const ClusterState& cluster, const Job& job) {
    const Rules& rules = job.rules();
    // Only one task counts if later tasks may have their own requests, or must wait for a parent.
    const auto follows = [&](const Dependency& parent) { return cluster.waits_for(parent); };
    if (&job.queued_shape()->request != &job.request() ||
        std::ranges::any_of(rules.dependencies, follows))
        return 1;
    return std::clamp(
        job.tasks.pending.size() - job.backing_off().size(), std::int64_t{1},
        std::max<std::int64_t>(rules.max_running.value_or(most_tasks) - job.begun(), 1));
}

// Holds what the tasks that were counted so far would use.
struct Claims {
    std::map<const Queue*, CapUsage> queues;
    Counts use;
};

// Applies the limits that more machines would not lift: the queue's caps and counted resources.
std::int64_t most_that_may_start(const Pool& pool, const Shape& shape, Claims& claims,
                                 std::int64_t most) {
    const auto bound = [&](std::optional<std::int64_t> limit, std::int64_t held,
                           std::int64_t each) {
        if (limit && each > 0) most = std::min(most, (*limit - held) / each);
    };
    const Queue& queue = *shape.subqueue->queue;
    for (auto [caps, held] : {std::pair{queue.settings.caps, queue.held},
                              {queue.settings.user_caps, *shape.subqueue->held_by_user}}) {
        held.add(claims.queues[&queue]);
        bound(caps.cpus, held.cpus, shape.cap_usage.cpus);
        bound(caps.gpus, held.gpus, shape.cap_usage.gpus);
        bound(caps.running, held.running, 1);
    }
    for (const auto& [name, count] : shape.request.use)
        bound(count_in(pool.counted(), name), count_in(pool.used(), name) + claims.use[name],
              count * shape.request.node_count);
    return most;
}

Backlog backlog_in(const ClusterState& cluster, const Shape& shape, Claims& claims,
                   std::int64_t most) {
    Backlog backlog{shape.request, shape.subqueue};
    most = most_that_may_start(cluster.pool(), shape, claims, most);
    for (const Rank& rank : shape.waiting) {
        if (backlog.tasks >= most) break;
        backlog.tasks =
            std::min(most, backlog.tasks + ready_tasks(cluster, cluster.jobs().at(rank.job)));
    }
    claims.queues[shape.subqueue->queue].add(shape.cap_usage, backlog.tasks);
    add_counts(claims.use, shape.request.use, backlog.tasks * shape.request.node_count);
    const auto share =
        cluster.pool().place_when_idle(shape.request, true, shape.subqueue->node_filter());
    if (share && !cluster.pool().nodes().at(share->node).spec.constraints->time_left)
        backlog.waited =
            cluster.now().steady - cluster.jobs().at(shape.waiting.begin()->job).waiting_since();
    return backlog;
}

std::int64_t room_at(const Supply& supply) {
    const SiteSettings& settings = *supply.site.settings;
    return std::clamp<std::int64_t>(settings.max_pilots - supply.running, 0, settings.max_queued);
}

}  // namespace

std::vector<Backlog> backlog_of(const ClusterState& cluster, const std::string& user,
                                std::int64_t most) {
    std::vector<Backlog> all;
    Claims claims;
    for (const auto& [owner, subqueue] : cluster.pending().subqueues()) {
        if (owner.user != user) continue;
        for (const auto& [key, known] : subqueue.shapes) {
            const auto shape = known.lock();
            if (!shape || shape->waiting.empty()) continue;
            if (Backlog backlog = backlog_in(cluster, *shape, claims, most); backlog.tasks > 0)
                all.push_back(std::move(backlog));
            // A scheduling pass looks no further than this either.
            if (std::ssize(all) == cluster.policies().scheduler.depth) return all;
        }
    }
    return all;
}

std::vector<std::int64_t> pilots_to_queue(std::span<const Backlog> backlog,
                                          std::span<const Supply> sites) {
    std::vector<double> needs(sites.size());
    for (const Backlog& tasks : backlog) {
        std::vector<std::size_t> takers;
        for (std::size_t index = 0; index < sites.size(); ++index) {
            const Site& site = sites[index].site;
            if (sites[index].open && room_at(sites[index]) > 0 &&
                tasks.waited.value_or(Duration::max()) >= site.settings->delay &&
                !site.objection(tasks.request, tasks.subqueue->queue->settings))
                takers.push_back(index);
        }
        for (const std::size_t index : takers) {
            const double pilots =
                static_cast<double>(tasks.tasks) /
                static_cast<double>(sites[index].site.tasks_per_pilot(tasks.request) *
                                    std::ssize(takers));
            // A job on several nodes needs all of them, so its pilots are rounded up.
            const auto nodes = static_cast<double>(tasks.request.node_count);
            needs[index] += nodes > 1 ? std::ceil(pilots) * nodes : pilots;
        }
    }
    constexpr double rounding = 1e-9;
    std::vector<std::int64_t> targets;
    for (const Supply& supply : sites) {
        const auto wanted = static_cast<std::int64_t>(std::ceil(needs[targets.size()] - rounding));
        targets.push_back(std::clamp<std::int64_t>(wanted - supply.idle, 0, room_at(supply)));
    }
    return targets;
}

}  // namespace rmgr
