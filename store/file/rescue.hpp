// Saving a database whose file was deleted while it was open.
#pragma once

#include <string>

#include "store/file/database.hpp"

namespace rmgr {

// Writes it to `path` again. Unlike a backup, the copy is the latest state. Throws.
void rescue_database(Database& deleted, const std::string& path);

}  // namespace rmgr
