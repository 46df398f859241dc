#include "store/file/rescue.hpp"

#include <unistd.h>

#include "store/file/schema.hpp"

namespace rmgr {

void rescue_database(Database& deleted, const std::string& path) {
    // These files may have been left behind, and would not match the new database.
    for (const char* suffix : {"-wal", "-shm"}) ::unlink((path + suffix).c_str());
    deleted.run("VACUUM INTO ?", path);
    sync_parent(path);
}

}  // namespace rmgr
