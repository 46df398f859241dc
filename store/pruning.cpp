// Deletes the records of jobs that have ended.
#include <fmt/core.h>

#include "store/store.hpp"

namespace rmgr {

void Store::drop_profile_if_unused(std::int64_t profile) {
    const auto context = database_.value<ContextId>(
        "SELECT context FROM profiles WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE "
        "profile = ?1)",
        profile);
    if (!context) return;
    database_.run("DELETE FROM profiles WHERE id = ?", profile);
    profiles_.clear();
    database_.run(
        "DELETE FROM contexts WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM profiles WHERE context = "
        "?1)",
        context);
    if (!database_.value<bool>("SELECT 1 FROM contexts WHERE id = ?", context))
        log_holds_erased_ = true;
}

std::optional<JobId> Store::delete_details(std::span<const JobId> ended) {
    constexpr std::int64_t most_attempts_at_once = 5000;
    std::int64_t room = most_attempts_at_once;
    database_.begin();
    for (const JobId id : ended) {
        const auto cut = database_.value<TaskId>(
            "SELECT task FROM attempts WHERE job = ? ORDER BY task LIMIT 1 OFFSET ?", id, room);
        if (!cut) {
            room -= database_.value<std::int64_t>("SELECT count(*) FROM attempts WHERE job = ?", id)
                        .value_or(0);
            continue;
        }
        database_.run("DELETE FROM shares WHERE job = ? AND task < ?", id, cut);
        database_.run("DELETE FROM attempts WHERE job = ? AND task < ?", id, cut);
        // An attempt has an event for its start, and one for its end.
        database_.run(
            "DELETE FROM events WHERE sequence IN (SELECT sequence FROM events WHERE job = ? AND "
            "admin ISNULL LIMIT ?)",
            id, 2 * room);
        return id;
    }
    return std::nullopt;
}

void Store::forget(std::span<const JobId> ended) {
    if (ended.empty()) return;
    database_.begin();
    save_counters();
    for (const JobId id : ended) {
        const auto profile =
            database_.value<std::int64_t>("SELECT profile FROM jobs WHERE id = ?", id);
        database_.run(
            "INSERT INTO pruned SELECT id, state, array FROM jobs"
            " WHERE id = ? AND (state != 'succeeded' OR array NOTNULL)",
            id);
        database_.run("DELETE FROM row_chunks WHERE token = (SELECT token FROM jobs WHERE id = ?)",
                      id);
        for (const std::string_view table :
             {"shares", "attempts", "arrays", "notes", "old_commands", "job_variables"}) {
            database_.run(fmt::format("DELETE FROM {} WHERE job = ?", table), id);
        }
        database_.run("DELETE FROM events WHERE job = ? AND admin ISNULL", id);
        database_.run("DELETE FROM outcomes WHERE job = ? AND state = 'held'", id);
        database_.run("DELETE FROM dependencies WHERE child = ?", id);
        database_.run("DELETE FROM receipts WHERE first_id = ?", id);
        scripts_.assign(id, std::nullopt);
        database_.run("DELETE FROM jobs WHERE id = ?", id);
        if (profile) drop_profile_if_unused(*profile);
    }
    database_.run_script("PRAGMA incremental_vacuum");
    shrunk_ = log_holds_erased_ = true;
}

// The file keeps its size until the log is copied back to it.
void Store::shrink_file() {
    try {
        database_.run_script("PRAGMA wal_checkpoint(PASSIVE)");
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the commit stands without it
    }
}

std::optional<WallTime> Store::last_pruning() {
    return database_.value<WallTime>("SELECT value FROM counters WHERE name = 'pruning'");
}

void Store::set_last_pruning(WallTime time) {
    database_.write("REPLACE INTO counters VALUES ('pruning', ?)", time);
}

}  // namespace rmgr
