// The planner's rules for a job that borrows CPUs. The job can use the lent CPUs at once. Whatever
// else it needs must fit around promises and reservations, as for any other job.
#include <algorithm>

#include "core/pool/matching.hpp"
#include "core/schedule/planner.hpp"

namespace rmgr {
namespace {

// Returns what the demand needs in addition to the CPUs that it borrows.
Demand remainder_of(const Demand& whole, std::int64_t cpus) {
    Demand demand = whole;
    Request& request = demand.request;
    request.cpus = std::max<std::int64_t>(cpus, 0);
    request.cores = request.bind_count = std::nullopt;
    request.bind = request.within = std::nullopt;
    request.exclusive = false;
    return demand;
}

}  // namespace

// A node is deadlocked if only lenders run there, or if a job with a promise there needs them to
// end.
bool Planner::is_deadlocked(NodeId node, const AttemptKeys& lenders) const {
    return lenders_.are_alone_on(node) ||
           std::ranges::any_of(promises_, [&](const PromisedStart& promise) {
               return promise.booking.share.node == node &&
                      !lenders_.borrowers().contains(promise.shape->waiting.empty()
                                                         ? 0
                                                         : promise.shape->waiting.begin()->job) &&
                      !fits_beside(*cluster_, lenders, *promise.shape, true);
           });
}

bool Planner::keeps_reservations(NodeId node, const Demand& demand, const Demand& remainder,
                                 const AttemptKeys& lenders) {
    const Duration now = cluster_->now().steady;
    const Duration end = now + longest_occupancy(*cluster_, demand.request);
    if (reservation_against(*cluster_, node, demand.subqueue->owner.user, end) == nullptr)
        return true;
    // Once a lender has ended, the borrower needs room for all its CPUs.
    Duration lent_until = end;
    for (const Occupancy& occupancy : cluster_->occupancies_on(node)) {
        const bool ends = occupancy.end < now + open_ended / 2;
        if (ends && std::ranges::count(lenders, occupancy.key) > 0)
            lent_until = std::clamp(occupancy.end, now, lent_until);
    }
    return at_worst_.fit(node, remainder, now, end - now) &&
           (lent_until == end || at_worst_.fit(node, demand, lent_until, end - lent_until));
}

bool Planner::keeps_promises(NodeId node, const Demand& remainder) {
    const Request& request = remainder.request;
    const auto length = length_of(remainder);
    if (request.cpus > 0) return place_on(node, remainder, length).has_value();
    if (!request.memory && request.gpus == 0 && request.use.empty()) return true;
    return with_promises_
        .fit(node, remainder, cluster_->now().steady,
             length.value_or(longest_occupancy(*cluster_, request)))
        .has_value();
}

std::optional<Allocation> Planner::borrow(const Demand& demand, const AttemptKeys& lenders,
                                          bool only_in_deadlock) {
    const Pool& pool = cluster_->pool();
    const Request& request = demand.request;
    if (lenders.empty() || demand.parked || lenders_.is_capped(demand) ||
        lacking_count(pool.counted(), pool.used(), request, request.node_count))
        return std::nullopt;
    std::vector<NodeId> nodes;
    const auto add = [&](NodeId node) {
        if (std::ranges::count(nodes, node) == 0) nodes.push_back(node);
    };
    for (const AttemptKey& key : lenders) {
        for (const Share& share : cluster_->attempts().at(key).allocation) add(share.node);
    }
    // The job may need other nodes too, or may need a lender only to stay under a cap.
    if (request.node_count > 1 || cap_on(demand, cluster_->now().steady)) {
        for (const FreeNode& free_node : free_nodes()) add(free_node.node);
    }
    Allocation shares;
    for (const NodeId node : nodes) {
        auto share = lenders_.place(node, lenders, demand);
        if (!share) continue;
        const Demand remainder =
            remainder_of(demand, share->cpus - lenders_.cpus_of(lenders, node, &share->pinned));
        if (!keeps_reservations(node, demand, remainder, lenders) ||
            !(only_in_deadlock ? is_deadlocked(node, lenders) : keeps_promises(node, remainder)))
            continue;
        shares.push_back(std::move(*share));
        if (std::ssize(shares) == request.node_count) return in_order(std::move(shares));
    }
    return std::nullopt;
}

// The promise for a job that is larger than its lenders covers only the CPUs that they lack.
std::optional<Booking> Planner::earliest_on_loan(const Candidate& candidate, Duration length) {
    const Shape& shape = *candidate.shape;
    if (!lenders_.is_awaited(candidate.rank.job) || shape.request.node_count > 1)
        return std::nullopt;
    const AttemptKeys lenders = lenders_.of(candidate.rank.job, Lenders::Tier::blocked);
    if (lenders.empty()) return std::nullopt;
    const NodeId node = cluster_->attempts().at(lenders.front()).allocation.front().node;
    const Demand remainder =
        remainder_of(shape, shape.cap_usage.cpus - lenders_.cpus_of(lenders, node));
    return with_promises_.earliest_on(node, remainder, cluster_->now().steady, length);
}

}  // namespace rmgr
