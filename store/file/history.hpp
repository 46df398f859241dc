// How much history there is. These reads may be long, so they are made outside the broker.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/job/job.hpp"
#include "store/file/database.hpp"

namespace rmgr {

class History {
public:
    struct Entry {
        WallTime ended_at;
        JobId id = 0;
        UserId user = 0;

        auto operator<=>(const Entry&) const = default;
    };

    explicit History(const std::string& database);

    std::int64_t ended_jobs();
    // No job ended before this. Cheap, unlike `oldest_first`.
    std::optional<WallTime> start();
    // Of the whole database, unfinished jobs included.
    Bytes size();
    std::vector<Entry> oldest_first();

private:
    Database database_;
};

}  // namespace rmgr
