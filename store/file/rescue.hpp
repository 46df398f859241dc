// Saves a database whose file was deleted while it was open.
#pragma once

#include <string>

#include "store/file/database.hpp"

namespace rmgr {

// Writes the database to `path` again. The copy is the latest state, so it is not marked as a
// backup.
void rescue_database(Database& deleted, const std::string& path);

}  // namespace rmgr
