#include "store/file/history_reader.hpp"

#include <algorithm>

#include "store/file/schema.hpp"

namespace rmgr {

HistoryReader::HistoryReader(const std::string& database)
    : database_(database, Database::Access::read) {
    check_version(database_);
}

// Each of the two counts reads only a small index.
std::int64_t HistoryReader::ended_jobs() {
    return database_
        .value<std::int64_t>(
            "SELECT (SELECT count(*) FROM jobs) - (SELECT count(*) FROM jobs WHERE ended_at IS "
            "NULL)")
        .value_or(0);
}

std::optional<WallTime> HistoryReader::start() {
    return database_.value<WallTime>("SELECT submitted_at FROM jobs ORDER BY id LIMIT 1");
}

Bytes HistoryReader::size() {
    const auto number = [&](std::string_view sql) {
        return database_.value<std::int64_t>(sql).value_or(0);
    };
    return (number("PRAGMA page_count") - number("PRAGMA freelist_count")) *
           number("PRAGMA page_size");
}

std::vector<HistoryReader::Entry> HistoryReader::oldest_first() {
    std::vector<Entry> entries;
    Query query = database_.query("SELECT ended_at, id, uid FROM jobs WHERE ended_at NOTNULL");
    for (Entry entry; query.next(entry.ended_at, entry.id, entry.user);) entries.push_back(entry);
    std::ranges::sort(entries);
    return entries;
}

}  // namespace rmgr
