// The `usage` operation, which queries the broker's accounting and sums it by the chosen keys.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cmd/api/operations/requester.hpp"
#include "cmd/api/options/arguments.hpp"
#include "core/messages/scheduling.hpp"

namespace rmgr {

enum class UsageKey : std::uint8_t { user, account, queue, day, week, month, year };
constexpr auto names(UsageKey /*tag*/) {
    return name_list("user", "account", "queue", "day", "week", "month", "year");
}

// These keys are part of the public JSON. A key that the rows are not grouped by is not set.
struct UsageRow {
    std::optional<std::string> period;
    std::optional<std::string> account;
    std::optional<std::string> user;
    std::optional<std::string> queue;
    // These four are set only in the comparison with shares.
    std::optional<std::int64_t> weight;
    std::optional<double> share;
    std::optional<double> recent_share;
    std::optional<double> recent;
    Consumption consumption;

    static void fields(auto& self, auto& visit) {
        visit("period", self.period);
        visit("account", self.account);
        visit("user", self.user);
        visit("queue", self.queue);
        visit("weight", self.weight);
        visit("share", self.share);
        visit("recent_share", self.recent_share);
        visit("recent_cpu_s", self.recent);
        visit("cpu_s", self.consumption.cpu_seconds);
        visit("gpu_s", self.consumption.gpu_seconds);
        visit("memory_byte_s", self.consumption.memory_byte_seconds);
        visit("charged_cpu_s", self.consumption.charge);
        visit("used_cpu_s", self.consumption.used_cpu_seconds);
        visit("cpu_efficiency", self.consumption.cpu_efficiency());
    }
};

// If no column is chosen, the rows compare users and accounts with their shares.
struct UsageColumns {
    bool period = false;
    bool account = false;
    bool user = false;
    bool queue = false;

    [[nodiscard]] bool has_shares() const { return !(period || account || user || queue); }
};

// These keys are part of the public JSON.
struct UsageSummary {
    std::optional<WallTime> since;
    std::optional<WallTime> until;
    Duration half_life{};
    std::vector<UsageRow> rows;

    static void fields(auto& self, auto& visit) {
        visit("since", self.since);
        visit("until", self.until);
        visit("half_life_s", self.half_life);
        visit("usage", self.rows);
    }
};

namespace op {

// Sums the usage of a time span, with one further UsageQuery for each period if it is grouped by
// one.
class Usage {
public:
    using Result = UsageSummary;

    // Throws a usage error for a bad option.
    explicit Usage(Arguments arguments);

    // This is not set once the summary is complete.
    [[nodiscard]] const std::optional<message::UsageQuery>& next_query() const {
        return next_query_;
    }
    void add(const message::UsageReport& report);

    [[nodiscard]] UsageSummary& summary() { return summary_; }
    [[nodiscard]] UsageColumns columns() const { return columns_; }

private:
    void read_grouping();
    [[nodiscard]] bool is_wanted(const Owner& owner) const;
    void add_shares(const message::UsageReport& report);
    void add_groups(const message::UsageReport& report);
    void query_period(WallTime start);

    Arguments arguments_;
    UsageColumns columns_;
    std::optional<UsageKey> length_;     // This is the length of a period.
    std::optional<std::string> period_;  // This names the period of the next query.
    WallTime period_end_;
    std::optional<message::UsageQuery> next_query_;
    UsageSummary summary_;
};

void run(Requester& broker, Usage operation, const Then<UsageSummary>& done);

}  // namespace op
}  // namespace rmgr
