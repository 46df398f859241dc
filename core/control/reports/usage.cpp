#include "core/control/reports/usage.hpp"

#include <algorithm>
#include <map>

namespace rmgr::control {
namespace {

std::optional<std::string> unless_empty(const std::string& text) {
    return text.empty() ? std::nullopt : std::optional{text};
}

// Running attempts count with the time that they have run so far.
std::map<Owner, Consumption> consumption_in(State& state, const message::UsageQuery& request) {
    const ClusterState& cluster = state.cluster();
    const WallTime now = cluster.now().wall;
    const WallTime since =
        std::chrono::floor<std::chrono::hours>(request.since.value_or(WallTime{}));
    const WallTime until = request.until
                               ? WallTime{std::chrono::floor<std::chrono::hours>(*request.until)}
                               : WallTime::max();
    std::map<Owner, Consumption> sums = state.storage().usage_between(since, until);
    for (const auto& [key, attempt] : cluster.attempts()) {
        if (attempt.prefetched || since > now) continue;
        const Duration inside =
            std::min<Duration>(cluster.time_run(key), now - since) - (now - std::min(until, now));
        if (inside <= Duration{}) continue;
        Owner owner = cluster.jobs().at(key.job).subqueue().owner;
        owner.account = cluster.pending().association_of(owner).account;
        sums[owner].add(cluster.consumption(key), seconds_in(inside));
    }
    return sums;
}

std::optional<WallTime> first_consumption(State& state) {
    const ClusterState& cluster = state.cluster();
    std::optional<WallTime> first = state.storage().first_usage();
    for (const auto& [key, attempt] : cluster.attempts()) {
        const WallTime start = cluster.now().wall_at(cluster.now().steady - cluster.time_run(key));
        first = std::min(first.value_or(start), start);
    }
    return first;
}

}  // namespace

message::UsageReport report_usage(State& state, const message::UsageQuery& request) {
    const ClusterState& cluster = state.cluster();
    message::UsageReport report{first_consumption(state), cluster.policies().fair_share.half_life};
    std::map<Association, Consumption> sums;
    for (const auto& [owner, sum] : consumption_in(state, request)) {
        report.parts.push_back({owner, sum});
        sums[{owner.account, owner.user}].add(sum);
        if (!owner.account.empty()) sums[{owner.account}].add(sum);
    }

    // Accounts, and users without an account, compete in the group with the empty name.
    const auto group_of = [](const Association& association) {
        return association.user.empty() ? "" : association.account;
    };
    std::map<std::string, double> weights;
    double total = 0;
    for (const auto& [association, meter] : cluster.pending().meters()) {
        weights[group_of(association)] += static_cast<double>(meter.weight);
        if (!association.user.empty()) total += meter.usage(cluster.now(), report.half_life);
    }
    std::map<std::string, double> shares{{"", 1}};
    for (const auto& [association, meter] : cluster.pending().meters()) {
        const std::string group = group_of(association);
        const double share = shares[group] * static_cast<double>(meter.weight) / weights[group];
        if (association.user.empty())
            shares[association.account] = share;  // An account comes before its users.
        const double recent = meter.usage(cluster.now(), report.half_life);
        report.usage.push_back({unless_empty(association.account), unless_empty(association.user),
                                meter.weight, share, total > 0 ? recent / total : 0, recent,
                                sums[association]});
    }
    return report;
}

}  // namespace rmgr::control
