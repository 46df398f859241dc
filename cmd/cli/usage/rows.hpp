// Usage as rows that can be printed as a table, as JSON or as CSV.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/messages/scheduling.hpp"

namespace rmgr::cli {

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

std::string usage_table(const std::vector<UsageRow>& rows, UsageColumns shown);
std::string usage_csv(const std::vector<UsageRow>& rows, UsageColumns shown);

}  // namespace rmgr::cli
