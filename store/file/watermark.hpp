// A watermark is the last job and event that a database has stored. SQLite treats a damaged log as
// a shorter one, so only a watermark that is kept elsewhere can show that commits are missing.
#pragma once

#include <cstdint>

#include "core/job/job.hpp"

namespace rmgr {

class Database;

struct Watermark {
    JobId job = 0;
    std::int64_t event = 0;

    bool operator==(const Watermark&) const = default;
};

Watermark watermark_of(Database& database);

// A replacement is a backup, or a new database after a deletion, that no broker has taken over yet.
bool is_replacement(Database& database);

// Throws if the database is behind `reached`, unless it is a replacement.
void check_watermark(Database& database, const Watermark& reached);

}  // namespace rmgr
