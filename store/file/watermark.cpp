#include "store/file/watermark.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "store/file/database.hpp"

namespace rmgr {

Watermark watermark_of(Database& database) {
    Watermark mark;
    database
        .query(
            "SELECT max(ifnull((SELECT max(id) FROM jobs), 0),"
            "           ifnull((SELECT value FROM counters WHERE name = 'job'), 0)),"
            "       max(ifnull((SELECT max(sequence) FROM events), 0),"
            "           ifnull((SELECT value FROM counters WHERE name = 'event'), 0))")
        .next(mark.job, mark.event);
    return mark;
}

bool is_replacement(Database& database) {
    return database.value<std::int64_t>("SELECT 1 FROM counters WHERE name = 'backup'").has_value();
}

void check_watermark(Database& database, const Watermark& reached) {
    const Watermark found = watermark_of(database);
    if ((found.job >= reached.job && found.event >= reached.event) || is_replacement(database)) {
        return;
    }
    const std::string missing =
        found.job < reached.job
            ? fmt::format("{}, up to id {}", counted(reached.job - found.job, "job"), reached.job)
            : counted(reached.event - found.event, "event");
    throw Error{ErrorKind::damaged,
                fmt::format("the database {} has lost its latest changes ({})",
                            printable(database.path()), missing),
                "restore a backup, or accept the loss by making one now and restoring that; "
                "'rmgr backup --help' says how"};
}

}  // namespace rmgr
