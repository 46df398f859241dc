// Applies changes to the nodes, the reservations and the policies.
#include <algorithm>
#include <utility>

#include "core/state/cluster_state.hpp"

namespace rmgr {

void ClusterState::configure(Policies policies) {
    for (const auto& [key, attempt] : attempts_) occupy(key, -1);
    pending_.configure(std::move(policies));
    for (const auto& [key, attempt] : attempts_) occupy(key, 1);
    pending_.refit(pool_);
    for (auto& [id, job] : jobs_) {
        if (job.subqueue().is_adaptive() == (job.shape_->similarity != SimilarityKey{})) continue;
        const bool was_queued = dequeue(id, job);
        job.shape_ = shape_for(job, job.subqueue(), job.request());
        enqueue(id, job, was_queued);
    }
}

void ClusterState::reserve(Reservation reservation) {
    if (reservation.end <= now_.wall) return;
    const auto place =
        std::ranges::upper_bound(reservations_, reservation.begin, {}, &Reservation::begin);
    reservations_.insert(place, std::move(reservation));
}

void ClusterState::unreserve(std::int64_t id) {
    std::erase_if(reservations_, [&](const Reservation& one) { return one.id == id; });
}

void ClusterState::describe_node(NodeId id, NodeSpec spec) {
    pool_.describe(id, std::move(spec));
    pending_.refit(pool_);
}

void ClusterState::set_pool_counts(Counts counted) {
    pool_.set_counted(std::move(counted));
    pending_.refit(pool_);
}

void ClusterState::set_drain(NodeId id, Drain drain) {
    pool_.set_drain(id, std::move(drain));
    pending_.refit(pool_);
}

void ClusterState::set_load(NodeId id, double load) {
    NodeSpec spec = pool_.nodes().at(id).spec;
    auto constraints = std::make_shared<NodeConstraints>(*spec.constraints);
    constraints->attributes["load"] = load;
    spec.constraints = std::move(constraints);
    pool_.describe(id, std::move(spec));
    if (pool_.asks_about_load()) pending_.refit(pool_);
}

void ClusterState::set_online(NodeId id, bool online) {
    pool_.set_online(id, online);
    std::erase_if(prefetched_, [&](const AttemptKey& key) { return is_on(key, id); });
    if (!online) return;
    for (const AttemptKey& key : attempts_on(id)) {
        if (attempts_.at(key).prefetched) prefetched_.push_back(key);
    }
}

void ClusterState::set_absence(NodeId id, std::optional<std::string> absence) {
    const bool changes = pool_.nodes().at(id).absence.has_value() != absence.has_value();
    pool_.set_absence(id, std::move(absence));
    if (changes) pending_.refit(pool_);
}

void ClusterState::remove_node(NodeId id) {
    std::erase_if(reservations_, [&](const Reservation& one) { return one.node == id; });
    pool_.remove(id);
    pending_.refit(pool_);
}

}  // namespace rmgr
