// Backs up and checks a database from outside the broker, whether or not a broker is running.
#pragma once

#include <string>

#include "store/file/watermark.hpp"

namespace rmgr {

// Writes a consistent copy that only its owner can read. It never overwrites a file.
void back_up(const std::string& database, const std::string& destination);

// Reads every page, and throws if the database is damaged, behind `reached`, or from a newer
// version.
void check_database(const std::string& database, const Watermark& reached = {});

}  // namespace rmgr
