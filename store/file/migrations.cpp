#include "store/file/migrations.hpp"

#include <fmt/core.h>

#include "store/file/database.hpp"

namespace rmgr {

void migrate(Database& database, std::span<const std::string_view> scripts) {
    const std::int64_t found = database.value<std::int64_t>("PRAGMA user_version").value();
    const auto due = scripts.subspan(static_cast<std::size_t>(found - 1));
    if (due.empty()) return;
    database.begin();
    try {
        for (const std::string_view script : due) database.run_script(std::string{script});
        database.run_script(fmt::format("PRAGMA user_version = {}; COMMIT", scripts.size() + 1));
    } catch (...) {
        if (database.in_transaction()) database.run("ROLLBACK");
        throw;
    }
}

}  // namespace rmgr
