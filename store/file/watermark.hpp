// How far a database has come. SQLite takes a damaged log for a shorter one, so only a note kept
// elsewhere can tell that commits are missing.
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

// Whether it is a backup, or stands in for a deleted database, and no broker has taken it over yet.
bool is_replacement(Database& database);

// Throws if the database is behind `reached`, unless it is a replacement.
void check_watermark(Database& database, const Watermark& reached);

}  // namespace rmgr
