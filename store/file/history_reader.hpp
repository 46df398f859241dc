// Measures the history of ended jobs. These reads may be slow, so they run outside the broker.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/job/job.hpp"
#include "store/file/database.hpp"

namespace rmgr {

class HistoryReader {
public:
    struct Entry {
        WallTime ended_at;
        JobId id = 0;
        UserId user = 0;

        auto operator<=>(const Entry&) const = default;
    };

    explicit HistoryReader(const std::string& database);

    std::int64_t ended_jobs();
    // Returns a time before which no job ended. It is cheap, unlike `oldest_first`.
    std::optional<WallTime> start();
    // Returns the size of the whole database, including unfinished jobs.
    Bytes size();
    std::vector<Entry> oldest_first();

private:
    Database database_;
};

}  // namespace rmgr
