// What changes around the jobs: the nodes, the reservations and the policies.
#include <algorithm>
#include <utility>

#include "core/state/ledger.hpp"

namespace rmgr {

void Ledger::configure(Policies policies) {
    for (const auto& [key, attempt] : attempts_) occupy(key, -1);
    line_.configure(std::move(policies));
    for (const auto& [key, attempt] : attempts_) occupy(key, 1);
    line_.refit(pool_);
    for (auto& [id, job] : jobs_) {
        if (job.lane().is_adaptive() == (job.shape_->kin != Kinship{})) continue;
        const bool was_in_line = leave_line(id, job);
        job.shape_ = shape_for(job, job.lane(), job.request());
        enter_line(id, job, was_in_line);
    }
}

void Ledger::reserve(Reservation reservation) {
    if (reservation.end <= now_.wall) return;
    const auto place =
        std::ranges::upper_bound(reservations_, reservation.begin, {}, &Reservation::begin);
    reservations_.insert(place, std::move(reservation));
}

void Ledger::unreserve(std::int64_t id) {
    std::erase_if(reservations_, [&](const Reservation& one) { return one.id == id; });
}

void Ledger::describe_node(NodeId id, NodeSpec spec) {
    pool_.describe(id, std::move(spec));
    line_.refit(pool_);
}

void Ledger::set_pool_counts(Counts counted) {
    pool_.set_counted(std::move(counted));
    line_.refit(pool_);
}

void Ledger::set_drain(NodeId id, Drain drain) {
    pool_.set_drain(id, std::move(drain));
    line_.refit(pool_);
}

void Ledger::set_load(NodeId id, double load) {
    NodeSpec spec = pool_.nodes().at(id).spec;
    auto terms = std::make_shared<Terms>(*spec.terms);
    terms->attributes["load"] = load;
    spec.terms = std::move(terms);
    pool_.describe(id, std::move(spec));
    if (pool_.asks_about_load()) line_.refit(pool_);
}

void Ledger::set_online(NodeId id, bool online) {
    pool_.set_online(id, online);
    std::erase_if(ahead_, [&](const AttemptKey& key) { return is_on(key, id); });
    if (!online) return;
    for (const AttemptKey& key : attempts_on(id)) {
        if (attempts_.at(key).ahead) ahead_.push_back(key);
    }
}

void Ledger::set_absence(NodeId id, std::optional<std::string> absence) {
    const bool changes = pool_.nodes().at(id).absence.has_value() != absence.has_value();
    pool_.set_absence(id, std::move(absence));
    if (changes) line_.refit(pool_);
}

void Ledger::remove_node(NodeId id) {
    std::erase_if(reservations_, [&](const Reservation& one) { return one.node == id; });
    pool_.remove(id);
    line_.refit(pool_);
}

}  // namespace rmgr
