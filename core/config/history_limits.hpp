// The limits on how much history an instance keeps.
#pragma once

#include <cstdint>

#include "core/base/units.hpp"

namespace rmgr {

// This is the config's [history] table. A maximum of 0 means no limit.
struct HistoryLimits {
    Duration max_age = std::chrono::days{365};
    std::int64_t max_jobs = 2'000'000;
    Bytes max_logs = 50 * gib;
    Bytes max_database = 10 * gib;
    Duration min_age = std::chrono::minutes{10};
    Duration prune_every = std::chrono::hours{1};

    [[nodiscard]] bool has_limits() const {
        return max_age > Duration{} || max_jobs > 0 || max_logs > 0 || max_database > 0;
    }

    static void fields(auto& self, auto& visit) {
        visit("max_age_s", self.max_age);
        visit("max_jobs", self.max_jobs);
        visit("max_logs_bytes", self.max_logs);
        visit("max_database_bytes", self.max_database);
        visit("min_age_s", self.min_age);
        visit("prune_every_s", self.prune_every);
    }
};

}  // namespace rmgr
