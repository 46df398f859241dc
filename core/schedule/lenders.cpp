#include "core/schedule/lenders.hpp"

#include <algorithm>
#include <ranges>

#include "core/pool/matching.hpp"

namespace rmgr {
namespace {

// A job may wait for a million others, so each pass looks at only some of them.
constexpr std::int64_t most_queued = 100;
constexpr std::int64_t most_looked_at = 10'000;

void add_first(RangeSet& pinned, const RangeSet& open, std::int64_t until_size) {
    open.for_each([&](std::int64_t cpu) {
        if (pinned.size() < until_size) pinned.add(cpu);
    });
}

}  // namespace

std::set<JobId> needed_jobs(const ClusterState& cluster, const RangeSet& awaited) {
    std::set<JobId> needed;
    std::int64_t queued = 0;
    std::vector<JobId> next;
    for (auto range = awaited.from(0);
         range && queued < most_queued && std::ssize(needed) < most_looked_at;
         range = awaited.from(range->first + 1)) {
        for (next = {range->first}; !next.empty();) {
            const JobId id = next.back();
            next.pop_back();
            const Job* job = cluster.find(id);
            if (job == nullptr || !needed.insert(id).second) continue;
            queued += cluster.next_task(*job) ? 1 : 0;
            for (const Dependency& dependency : job->rules().dependencies) {
                if (cluster.waits_for(dependency)) next.push_back(dependency.job);
            }
        }
    }
    return needed;
}

bool fits_beside(const ClusterState& cluster, std::span<const AttemptKey> holders,
                 const Demand& demand, bool with_cpus) {
    const Pool& pool = cluster.pool();
    const Request& request = demand.request;
    std::map<NodeId, Load> loads;
    Counts used;
    for (const AttemptKey& key : holders) {
        for (const Share& share : cluster.attempts().at(key).allocation) {
            loads[share.node].add(share, 1);
            if (with_cpus) loads[share.node].add_cpus(share, 1);
            add_counts(used, share.use, 1);
        }
    }
    if (lacking_count(pool.counted(), used, request, request.node_count)) return false;
    std::int64_t found = 0;
    return std::ranges::any_of(pool.nodes(), [&](const auto& entry) {
        const auto& [id, node] = entry;
        Node at_best = emptied(node, false);
        at_best.load = std::move(loads[id]);
        return pool.may_use(at_best, request, demand.subqueue->node_filter()) &&
               match(at_best, request) && ++found == request.node_count;
    });
}

Lenders::Lenders(const ClusterState& cluster) : cluster_(&cluster) {
    // The youngest attempt comes first, so that a job borrows from its parent before its
    // grandparent.
    for (const auto& [lender, awaited] : std::views::reverse(cluster.waits())) add(lender);
}

void Lenders::add(const AttemptKey& lender) {
    const std::string& user = cluster_->jobs().at(lender.job).subqueue().owner.user;
    std::set<JobId> seen;
    bool some_wait = false;
    bool some_run = false;
    for (AttemptKeys next{lender}; !next.empty();) {
        const RangeSet& awaited = cluster_->waits().at(next.back());
        next.pop_back();
        for (const JobId id : needed_jobs(*cluster_, awaited)) {
            const Job& job = cluster_->jobs().at(id);
            if (job.subqueue().owner.user != user || !seen.insert(id).second) continue;
            own_[id].push_back(lender);
            bool wants_cpus = cluster_->next_task(job) && !job.is_parked();
            for (const AttemptKey& key : cluster_->attempts_of(id)) {
                const Attempt& attempt = cluster_->attempts().at(key);
                const bool waits = cluster_->waits().contains(key);
                if (waits && id != lender.job) next.push_back(key);
                wants_cpus = wants_cpus || attempt.resuming;
                some_run = some_run || (!waits && !attempt.paused);
            }
            if (wants_cpus) borrowers_.insert(id);
            some_wait = some_wait || wants_cpus;
        }
    }
    if (!seen.empty()) all_.push_back(lender);
    if (some_wait && !some_run) blocked_.insert(lender);
}

AttemptKeys Lenders::of(JobId id, Tier tier) const {
    const auto own = own_.find(id);
    if (own == own_.end()) return {};
    AttemptKeys keys = own->second;
    if (tier == Tier::own) return keys;
    const auto is_blocked = [&](const AttemptKey& key) { return blocked_.contains(key); };
    if (std::ranges::none_of(keys, is_blocked)) return {};
    const std::string& user = cluster_->jobs().at(id).subqueue().owner.user;
    for (const AttemptKey& key : all_) {
        const bool lends =
            tier == Tier::all ||
            (is_blocked(key) && cluster_->jobs().at(key.job).subqueue().owner.user == user);
        if (lends && std::ranges::count(own->second, key) == 0) keys.push_back(key);
    }
    return keys;
}

bool Lenders::are_alone_on(NodeId node) const {
    return std::ranges::all_of(cluster_->occupancies_on(node), [&](const Occupancy& occupancy) {
        return cluster_->attempts().at(occupancy.key).paused ||
               std::ranges::count(all_, occupancy.key) > 0;
    });
}

bool Lenders::is_capped(const Demand& demand) const {
    const Subqueue& subqueue = *demand.subqueue;
    CapUsage of_queue = subqueue.queue->held;
    CapUsage of_user = *subqueue.held_by_user;
    for (const AttemptKey& key : all_) {
        const Subqueue& theirs = cluster_->jobs().at(key.job).subqueue();
        CapUsage idle{.running = 1};
        for (const Share& share : cluster_->attempts().at(key).allocation) idle.cpus += share.cpus;
        if (theirs.queue == subqueue.queue) of_queue.add(idle, -1);
        if (theirs.held_by_user == subqueue.held_by_user) of_user.add(idle, -1);
    }
    return broken_cap(subqueue.queue->settings, demand.cap_usage, of_queue, of_user).has_value();
}

std::int64_t Lenders::cpus_of(const AttemptKeys& lenders, NodeId node,
                              const RangeSet* pinned) const {
    std::int64_t cpus = 0;
    for (const AttemptKey& key : lenders) cpus += cluster_->lendable(key, node, pinned);
    return cpus;
}

// Returns the node as it would be if the CPUs that the lenders can still lend were free.
Node Lenders::without(const AttemptKeys& lenders, NodeId id) const {
    Node node = cluster_->pool().nodes().at(id);
    node.load.amounts.cpus -= cpus_of(lenders, id);
    if (node.load.pinned.empty()) return node;
    node.load.pinned = {};
    for (const Occupancy& occupancy : cluster_->occupancies_on(id)) {
        const Attempt& attempt = cluster_->attempts().at(occupancy.key);
        if (!attempt.paused && std::ranges::count(lenders, occupancy.key) == 0)
            node.load.pinned.add(share_on(attempt.allocation, id).pinned);
    }
    return node;
}

std::optional<Share> Lenders::place(NodeId id, const AttemptKeys& lenders,
                                    const Demand& demand) const {
    const Request& request = demand.request;
    const Node& node = cluster_->pool().nodes().at(id);
    if (!cluster_->pool().may_use(node, request, demand.subqueue->node_filter()))
        return std::nullopt;
    const Node open = without(lenders, id);
    RangeSet lent = node.load.pinned;
    lent.remove(open.load.pinned);

    std::optional<Share> share;
    if (request.pins() && !request.exclusive && !lent.empty()) {
        Node only_lent = open;
        only_lent.load.pinned.add(node.shared_cpus());
        share = match(only_lent, request);
    }
    if (!share) share = match(open, request);
    if (!share) return std::nullopt;
    share->node = id;
    // An unpinned job is kept off pinned CPUs, so it must be pinned to use those that are lent.
    if (!request.pins() && !lent.empty()) {
        add_first(share->pinned, lent, share->cpus);
        add_first(share->pinned, node.shared_cpus(), share->cpus);
    }
    const bool fits = share->cpus <= cpus_of(lenders, id, &share->pinned) + node.free_cpus();
    return fits ? share : std::nullopt;
}

bool Lenders::can_resume(const AttemptKey& key, const AttemptKeys& lenders) const {
    return std::ranges::all_of(cluster_->attempts().at(key).allocation, [&](const Share& share) {
        const Node& node = cluster_->pool().nodes().at(share.node);
        return node.is_present() &&
               without(lenders, share.node).load.pinned.shared_with(share.pinned).empty() &&
               node.load.amounts.cpus - cpus_of(lenders, share.node, &share.pinned) + share.cpus <=
                   node.spec.capacity.cpus;
    });
}

}  // namespace rmgr
