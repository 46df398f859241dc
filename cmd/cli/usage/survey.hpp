// Works out the questions that the options of `usage` put to the broker, and sums the answers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cmd/cli/command.hpp"
#include "cmd/cli/usage/rows.hpp"
#include "core/messages/scheduling.hpp"

namespace rmgr::cli {

enum class UsageKey : std::uint8_t { user, account, queue, day, week, month, year };
constexpr auto names(UsageKey /*tag*/) {
    return name_list("user", "account", "queue", "day", "week", "month", "year");
}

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

}  // namespace rmgr::cli
