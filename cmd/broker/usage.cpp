#include "cmd/broker/usage.hpp"

#include <algorithm>
#include <map>

namespace rmgr {
namespace {

std::optional<std::string> unless_empty(const std::string& text) {
    return text.empty() ? std::nullopt : std::optional{text};
}

// Running attempts count for as far as they have come.
std::map<Payer, Consumption> consumption_since(Books& books, WallTime since) {
    const Ledger& ledger = books.ledger();
    std::map<Payer, Consumption> sums = books.store().usage_since(since);
    for (const auto& [key, attempt] : ledger.attempts()) {
        if (attempt.ahead) continue;
        sums[ledger.line().payer_of(ledger.jobs().at(key.job).lane().owner)].add(
            ledger.consumption(key), seconds_in(ledger.time_run(key)));
    }
    for (const auto& [payer, sum] : std::map{sums}) {
        if (!payer.account.empty()) sums[{payer.account}].add(sum);
    }
    return sums;
}

}  // namespace

message::UsageReport report_usage(Books& books, const message::UsageQuery& request) {
    const Ledger& ledger = books.ledger();
    message::UsageReport report{request.since, ledger.policies().fair_share.half_life};
    std::map<Payer, Consumption> sums =
        consumption_since(books, request.since.value_or(WallTime{}));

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
