#include "store/schema.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "core/text.hpp"

namespace rmgr {
namespace {

constexpr std::int64_t application_id = 0x726d6772;  // "rmgr"

// Most columns are the fields of a struct in core, under the same names; see Query for their forms.
constexpr std::string_view tables = R"sql(
-- The highest job id and event sequence that pruning has removed, so that neither is reused.
CREATE TABLE counters (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE nodes (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL,
    epoch TEXT NOT NULL,  -- of its worker, when it last joined
    cpus INTEGER NOT NULL, memory_bytes INTEGER NOT NULL, attempts INTEGER NOT NULL);

CREATE TABLE contexts (
    id INTEGER PRIMARY KEY, hash INTEGER NOT NULL,
    environment BLOB NOT NULL, umask INTEGER NOT NULL, soft_limits BLOB NOT NULL);
CREATE INDEX contexts_by_hash ON contexts (hash);

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, token TEXT, context INTEGER NOT NULL REFERENCES contexts,
    uid INTEGER NOT NULL, user TEXT NOT NULL, submitted_by INTEGER, submitted_at INTEGER NOT NULL,
    state TEXT, ended_at INTEGER, ended_because TEXT,
    held_tasks TEXT, pending_tasks TEXT, paused_tasks TEXT,
    total INTEGER, held INTEGER, pending INTEGER, running INTEGER, paused INTEGER,
    succeeded INTEGER, failed INTEGER, cancelled INTEGER, skipped INTEGER,
    attachment INTEGER, terminal INTEGER, rows INTEGER, columns INTEGER, merge_error INTEGER,
    cpus INTEGER NOT NULL, memory_bytes INTEGER, gpus INTEGER NOT NULL,
    node_count INTEGER NOT NULL, time_limit_s REAL,
    name TEXT NOT NULL, cwd TEXT NOT NULL, input TEXT, output TEXT, error TEXT,
    command BLOB NOT NULL);
CREATE UNIQUE INDEX jobs_by_token ON jobs (token) WHERE token IS NOT NULL;
CREATE INDEX jobs_unfinished ON jobs (id) WHERE ended_at IS NULL;
CREATE INDEX jobs_by_context ON jobs (context);

CREATE TABLE attempts (
    job INTEGER NOT NULL REFERENCES jobs, task INTEGER NOT NULL, number INTEGER NOT NULL,
    state TEXT NOT NULL, resuming INTEGER, cancelling INTEGER,
    reason TEXT, exit_code INTEGER, signal INTEGER, detail TEXT, error_tail TEXT,
    cpu_s REAL, peak_memory_bytes INTEGER, run_s REAL, started_at INTEGER, ended_at INTEGER,
    PRIMARY KEY (job, task, number)) WITHOUT ROWID;

-- What an attempt holds on each of its nodes. It is booked for as long as the attempt has no end.
CREATE TABLE shares (
    job INTEGER NOT NULL, task INTEGER NOT NULL, number INTEGER NOT NULL,
    node INTEGER NOT NULL REFERENCES nodes, cpus INTEGER NOT NULL, memory_bytes INTEGER NOT NULL,
    PRIMARY KEY (job, task, number, node)) WITHOUT ROWID;

CREATE TABLE events (
    sequence INTEGER PRIMARY KEY, time INTEGER NOT NULL, job INTEGER NOT NULL REFERENCES jobs,
    attempt INTEGER, event TEXT NOT NULL, state TEXT NOT NULL, detail TEXT, tasks TEXT NOT NULL);
CREATE INDEX events_by_job ON events (job);
)sql";

std::optional<std::int64_t> size_of(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) == 0) return status.st_size;
    if (errno == ENOENT) return std::nullopt;
    throw Error{ErrorKind::storage,
                fmt::format("cannot reach {}: {}", printable(path), strerrordesc_np(errno))};
}

}  // namespace

void create_if_missing(const std::string& path) {
    const auto size = size_of(path);
    if (size > 0) return;
    // SQLite would take either for a new database, and delete the log.
    if (size || size_of(path + "-wal") > 0) {
        throw damage_in(path, size ? "it is empty" : "only its log is left");
    }
    const std::string fresh = path + ".new";
    ::unlink(fresh.c_str());
    Database{fresh, Database::Access::create}.run_script(fmt::format(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL;"
        "BEGIN; PRAGMA application_id = {}; PRAGMA user_version = {}; {} COMMIT;"
        "PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL;",
        application_id, schema_version, tables));
    if (::rename(fresh.c_str(), path.c_str()) != 0) {
        throw Error{ErrorKind::storage,
                    fmt::format("cannot create {}: {}", printable(path), strerrordesc_np(errno))};
    }
    // The first commit syncs the state folder itself, which may be just as new.
    sync_parent(path.substr(0, path.rfind('/')));
}

void check_version(Database& database) {
    if (database.value<std::int64_t>("PRAGMA application_id") != application_id) {
        throw damage_in(database.path(), "it is not an rmgr database");
    }
    const auto version = database.value<std::int64_t>("PRAGMA user_version").value_or(0);
    if (version > schema_version) {
        throw Error{ErrorKind::refused,
                    fmt::format("the database {} is from a newer rmgr (format version {}; this one "
                                "reads {})",
                                printable(database.path()), version, schema_version),
                    "upgrade rmgr"};
    }
    if (version < 1) throw damage_in(database.path(), "it has no format version");
}

void check_pages(Database& database) {
    const std::string verdict = database.value<std::string>("PRAGMA quick_check(1)").value_or("");
    if (verdict != "ok") throw damage_in(database.path(), split(verdict, '\n').back());
}

void sync_parent(const std::string& path) {
    const std::size_t slash = path.rfind('/');
    const std::string parent = slash == std::string::npos ? "." : path.substr(0, slash + 1);
    const int folder = ::open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;  // like SQLite, we bear with a folder that cannot be opened or synced
    ::fsync(folder);
    ::close(folder);
}

}  // namespace rmgr
