// Works out the questions that the options of `usage` put to the broker, and sums the answers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cmd/api/options/arguments.hpp"
#include "core/messages/scheduling.hpp"

namespace rmgr {

enum class UsageKey : std::uint8_t { user, account, queue, day, week, month, year };
constexpr auto names(UsageKey /*tag*/) {
    return name_list("user", "account", "queue", "day", "week", "month", "year");
}

// These names are the public JSON. What the rows are not grouped by is not set.
struct UsageRow {
    std::optional<std::string> period;
    std::optional<std::string> account;
    std::optional<std::string> user;
    std::optional<std::string> queue;
    // Only in the comparison with shares.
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

// With nothing set, the rows compare users and accounts with their shares.
struct UsageColumns {
    bool period = false;
    bool account = false;
    bool user = false;
    bool queue = false;

    [[nodiscard]] bool has_shares() const { return !(period || account || user || queue); }
};

// These names are the public JSON.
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

class UsageSurvey {
public:
    // Throws a usage error.
    explicit UsageSurvey(Arguments arguments);

    // Not set once the summary is whole.
    [[nodiscard]] const std::optional<message::UsageQuery>& question() const { return question_; }
    void take(const message::UsageReport& answer);

    [[nodiscard]] const UsageSummary& summary() const { return summary_; }
    [[nodiscard]] UsageColumns columns() const { return columns_; }

private:
    void read_grouping();
    [[nodiscard]] bool is_wanted(const Owner& owner) const;
    void add_shares(const message::UsageReport& report);
    void add_groups(const message::UsageReport& report);
    void ask_about_period(WallTime start);

    Arguments arguments_;
    UsageColumns columns_;
    std::optional<UsageKey> length_;     // of a period
    std::optional<std::string> period_;  // that the question is about
    WallTime period_end_;
    std::optional<message::UsageQuery> question_;
    UsageSummary summary_;
};

}  // namespace rmgr
