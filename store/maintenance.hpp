// What can be done to a database from outside the broker, whether or not one is running.
#pragma once

#include <string>

#include "store/file/watermark.hpp"

namespace rmgr {

// Writes a consistent copy, readable only by its owner. Never overwrites.
void back_up(const std::string& database, const std::string& destination);

// Reads every page. Throws if the database is damaged, behind `reached`, or not for this version.
void check_database(const std::string& database, const Watermark& reached = {});

}  // namespace rmgr
