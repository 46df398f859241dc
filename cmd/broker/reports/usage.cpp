#include "cmd/broker/reports/usage.hpp"

#include <algorithm>
#include <map>

namespace rmgr {
namespace {

std::optional<std::string> unless_empty(const std::string& text) {
    return text.empty() ? std::nullopt : std::optional{text};
}

// Running attempts count for as far as they have come.
std::map<Owner, Consumption> consumption_in(Books& books, const message::UsageQuery& request) {
    const Ledger& ledger = books.ledger();
    const WallTime now = ledger.now().wall;
    const WallTime since =
        std::chrono::floor<std::chrono::hours>(request.since.value_or(WallTime{}));
    const WallTime until = request.until
                               ? WallTime{std::chrono::floor<std::chrono::hours>(*request.until)}
                               : WallTime::max();
    std::map<Owner, Consumption> sums = books.store().usage_between(since, until);
    for (const auto& [key, attempt] : ledger.attempts()) {
        if (attempt.ahead || since > now) continue;
        const Duration inside =
            std::min<Duration>(ledger.time_run(key), now - since) - (now - std::min(until, now));
        if (inside <= Duration{}) continue;
        Owner owner = ledger.jobs().at(key.job).lane().owner;
        owner.account = ledger.line().payer_of(owner).account;
        sums[owner].add(ledger.consumption(key), seconds_in(inside));
    }
    return sums;
}

std::optional<WallTime> first_consumption(Books& books) {
    const Ledger& ledger = books.ledger();
    std::optional<WallTime> first = books.store().first_usage();
    for (const auto& [key, attempt] : ledger.attempts()) {
        const WallTime start = ledger.now().wall_at(ledger.now().steady - ledger.time_run(key));
        first = std::min(first.value_or(start), start);
    }
    return first;
}

}  // namespace

message::UsageReport report_usage(Books& books, const message::UsageQuery& request) {
    const Ledger& ledger = books.ledger();
    message::UsageReport report{first_consumption(books), ledger.policies().fair_share.half_life};
    std::map<Payer, Consumption> sums;
    for (const auto& [owner, sum] : consumption_in(books, request)) {
        report.parts.push_back({owner, sum});
        sums[{owner.account, owner.user}].add(sum);
        if (!owner.account.empty()) sums[{owner.account}].add(sum);
    }

    // Accounts, and users who have none, compete under the empty name.
    const auto rivals_of = [](const Payer& payer) {
        return payer.user.empty() ? "" : payer.account;
    };
    std::map<std::string, double> weights;
    double total = 0;
    for (const auto& [payer, meter] : ledger.line().meters()) {
        weights[rivals_of(payer)] += static_cast<double>(meter.weight);
        if (!payer.user.empty()) total += meter.usage(ledger.now(), report.half_life);
    }
    std::map<std::string, double> shares{{"", 1}};
    for (const auto& [payer, meter] : ledger.line().meters()) {
        const std::string rivals = rivals_of(payer);
        const double share = shares[rivals] * static_cast<double>(meter.weight) / weights[rivals];
        if (payer.user.empty()) shares[payer.account] = share;  // it comes before its users
        const double recent = meter.usage(ledger.now(), report.half_life);
        report.usage.push_back({unless_empty(payer.account), unless_empty(payer.user), meter.weight,
                                share, total > 0 ? recent / total : 0, recent, sums[payer]});
    }
    return report;
}

}  // namespace rmgr
