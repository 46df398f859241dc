#pragma once

#include <string>
#include <string_view>

#include "store/file/database.hpp"

namespace rmgr {

// When the environment of a job that has ended is to be erased: at once, or after a week.
constexpr std::string_view erasure_time =
    "CASE state WHEN 'succeeded' THEN 0 ELSE ended_at + 604800000 END";

// Makes an empty database at `path` if there is none. It appears whole or not at all, so a file
// that is there but empty has been damaged, and is never mistaken for a new one.
// With `replacing`, a new one is marked like a backup, as not having all that went before.
void create_if_missing(const std::string& path, bool replacing = false);

// Throws unless this is an rmgr database that this version can use. Changes nothing.
void check_version(Database& database);

// Reads every page, and throws at the first fault.
void check_pages(Database& database);

// Makes the entry of `path` in its folder survive a loss of power.
void sync_parent(const std::string& path);

}  // namespace rmgr
