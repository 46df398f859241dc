// Creates the database, and checks that an existing one can be used.
#pragma once

#include <string>
#include <string_view>

#include "store/file/database.hpp"

namespace rmgr {

// The environment of an ended job is erased at once if the job succeeded, and otherwise after a
// week.
constexpr std::string_view erasure_time =
    "CASE state WHEN 'succeeded' THEN 0 ELSE ended_at + 604800000 END";

// Creates an empty database at `path` if there is none. It appears atomically, so an empty file
// means damage and is never mistaken for a new database. With `replacing`, the new one is marked
// like a backup, because it lacks earlier history.
void create_if_missing(const std::string& path, bool replacing = false);

// Throws unless this is an rmgr database that this version can use. It changes nothing.
void check_version(Database& database);

// Reads every page, and throws at the first fault.
void check_pages(Database& database);

// Makes the entry of `path` in its folder survive a loss of power.
void sync_parent(const std::string& path);

}  // namespace rmgr
