#include "store/file/schema.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "core/base/text.hpp"
#include "store/file/migrations.hpp"

namespace rmgr {
namespace {

constexpr std::int64_t application_id = 0x726d6772;  // These bytes spell "rmgr".

// Most columns are the fields of a struct in core, with the same names. Query describes their
// forms.
constexpr std::string_view request_columns = R"sql(
    cpus INTEGER, memory_bytes INTEGER, gpus INTEGER, node_count INTEGER, time_limit_s REAL,
    memory_auto INTEGER, memory_default INTEGER, gpu_model TEXT, gpu_memory_bytes INTEGER, use BLOB,
    cores INTEGER, bind TEXT, bind_count INTEGER, within TEXT, exclusive INTEGER,
    require TEXT, prefer TEXT, site TEXT,
    cpu_time_s REAL, warn_signal INTEGER, warn_before_s REAL, warn_reach TEXT,
    cpu_limit TEXT, cpu_budget INTEGER, processes INTEGER)sql";

constexpr std::string_view tables = R"sql(
-- Holds single values, such as the broker's private key. It has the last job id and event sequence
-- too, so that neither is reused after pruning.
CREATE TABLE counters (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE nodes (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL,
    epoch TEXT NOT NULL,  -- The worker reported this when it last joined.
    cpus INTEGER NOT NULL, memory_bytes INTEGER NOT NULL, attempts INTEGER NOT NULL,
    whole INTEGER, drained_cpus TEXT, drained_gpus BLOB, reason TEXT);

-- A token lets a machine join. Only a digest of its secret is stored.
CREATE TABLE tokens (
    id INTEGER PRIMARY KEY, note TEXT, creator TEXT, user TEXT, trusted INTEGER,
    created_at INTEGER, expires_at INTEGER, revoked_at INTEGER, digest TEXT UNIQUE);
-- Lists the remote nodes that are in the pool. A removed node stays only in `nodes`.
CREATE TABLE members (
    node INTEGER PRIMARY KEY REFERENCES nodes, token INTEGER REFERENCES tokens, digest TEXT,
    facts TEXT);  -- The worker last described its machine with this JSON.

CREATE TABLE pilots (
    id INTEGER PRIMARY KEY, site TEXT, user TEXT, state TEXT, trial INTEGER, batch_id TEXT, host TEXT,
    detail TEXT, submitted_at INTEGER, started_at INTEGER, ends_by INTEGER, ended_at INTEGER,
    token INTEGER);
CREATE TABLE sites (
    site TEXT, user TEXT, paused INTEGER, paused_by_user INTEGER, failures INTEGER, error TEXT,
    failed_at INTEGER, settings TEXT, PRIMARY KEY (site, user)) WITHOUT ROWID;
-- Lists the other brokers that use this one as a site.
CREATE TABLE borrowers (
    name TEXT, user TEXT, waiting INTEGER, running INTEGER, pilots INTEGER, seen_at INTEGER,
    PRIMARY KEY (user, name)) WITHOUT ROWID;

CREATE TABLE contexts (
    id INTEGER PRIMARY KEY, hash INTEGER NOT NULL,
    padding BLOB,  -- erasure.cpp explains this.
    environment BLOB NOT NULL, umask INTEGER NOT NULL, soft_limits BLOB NOT NULL);
CREATE INDEX contexts_by_hash ON contexts (hash);

-- A profile is a context together with a request. Many jobs may share one.
CREATE TABLE profiles (id INTEGER PRIMARY KEY, context INTEGER NOT NULL REFERENCES contexts, {0});
-- The index has every column, because a million requests may differ in any one of them.
CREATE INDEX profiles_by_request ON profiles (context, {1});

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, state TEXT NOT NULL, profile INTEGER NOT NULL REFERENCES profiles,
    detailed INTEGER NOT NULL,  -- The job is an array, is attached, or has rules.
    signature INTEGER,          -- This is a hash of its command and directory.
    restrained INTEGER,         -- An admin has held or paused it.
    -- These cover all attempts: the first start, the first final failure, sums, and the largest peak.
    started_at INTEGER, ended_at INTEGER, reason TEXT, ended_because TEXT,
    cpu_s REAL, run_s REAL, peak_memory_bytes INTEGER,
    token TEXT, uid INTEGER NOT NULL, user TEXT NOT NULL, submitted_by INTEGER, submitted_at INTEGER NOT NULL,
    attachment INTEGER, terminal INTEGER, rows INTEGER, columns INTEGER, merge_error INTEGER,
    client INTEGER, boot TEXT, pid INTEGER, start_tick INTEGER,
    priority INTEGER, begin INTEGER, max_running INTEGER, retries INTEGER, retry_delay_s REAL,
    retry_on BLOB, hold_on BLOB, any_dependency INTEGER, watched INTEGER,
    dialect TEXT, tags BLOB, ignored BLOB, appends INTEGER, copies_if_needed INTEGER, serials INTEGER,
    survives_oom_kill INTEGER,
    name TEXT NOT NULL, array TEXT, cwd TEXT NOT NULL, input TEXT, output TEXT, error TEXT,
    shell INTEGER, notify TEXT, queue TEXT, account TEXT, own_retries INTEGER,
    column_names BLOB, row_count INTEGER, grid BLOB,
    origin INTEGER, send BLOB, fetch BLOB, log_folder TEXT, dependencies BLOB, given_variables BLOB, command BLOB NOT NULL,
    script INTEGER REFERENCES scripts, script_path TEXT, script_word INTEGER,
    clean_environment INTEGER NOT NULL DEFAULT 0,
    erased INTEGER NOT NULL DEFAULT 0);  -- Its environment has been erased.
CREATE UNIQUE INDEX jobs_by_token ON jobs (token) WHERE token IS NOT NULL;
CREATE INDEX jobs_unfinished ON jobs (id) WHERE ended_at IS NULL;
CREATE INDEX jobs_ended ON jobs (id) WHERE ended_at NOTNULL;  -- This lets `history` skip a long queue.
CREATE INDEX jobs_by_profile ON jobs (profile);
CREATE INDEX jobs_by_signature ON jobs (signature) WHERE state = 'succeeded' OR reason = 'out_of_memory';
CREATE INDEX jobs_by_script ON jobs (script) WHERE script NOTNULL;
CREATE INDEX jobs_to_erase ON jobs ({2}) WHERE ended_at NOTNULL AND NOT erased;

-- A job has these variables in addition to its context's. Erasing overwrites them with zeros.
CREATE TABLE job_variables (job INTEGER PRIMARY KEY REFERENCES jobs, content BLOB NOT NULL);

CREATE TABLE scripts (id INTEGER PRIMARY KEY, hash TEXT NOT NULL, text BLOB NOT NULL);
CREATE INDEX scripts_by_hash ON scripts (hash);
CREATE TABLE task_scripts (
    id INTEGER PRIMARY KEY, job INTEGER NOT NULL REFERENCES jobs, positions TEXT NOT NULL,
    script INTEGER REFERENCES scripts);
CREATE INDEX task_scripts_by_job ON task_scripts (job);

-- The following tables identify a task by its position in the array. Attempts and events use its number.
CREATE TABLE arrays (
    job INTEGER PRIMARY KEY REFERENCES jobs,
    total INTEGER, held INTEGER, pending INTEGER, running INTEGER, paused INTEGER,
    succeeded INTEGER, failed INTEGER, cancelled INTEGER, skipped INTEGER,
    held_tasks TEXT, pending_tasks TEXT, paused_tasks TEXT);

-- Lists the tasks of arrays that ended without success. These rows are kept after pruning.
-- Under `held` are the tasks, of any job, that were held or paused when they were skipped.
-- Under job 0 are the ranges of ids that name no job: those of the tasks of Slurm arrays, those that
-- were skipped, and those given out by a database that this one has replaced.
CREATE TABLE outcomes (
    job INTEGER, state TEXT, first_position INTEGER, last_position INTEGER,
    PRIMARY KEY (job, state, first_position)) WITHOUT ROWID;

-- A task that has ended keeps only a request of its own, with attempt 0.
CREATE TABLE notes (
    job INTEGER REFERENCES jobs, position INTEGER, attempt INTEGER, failures INTEGER, due INTEGER,
    own_request INTEGER, {0},
    PRIMARY KEY (job, position)) WITHOUT ROWID;

CREATE TABLE row_chunks (
    token TEXT, first_row INTEGER, row_count INTEGER, value_count INTEGER, content BLOB,
    UNIQUE (token, first_row));

CREATE TABLE dependencies (parent INTEGER, child INTEGER, PRIMARY KEY (parent, child)) WITHOUT ROWID;
CREATE INDEX dependencies_by_child ON dependencies (child);

-- Lists the pruned jobs, except for plain jobs that succeeded.
CREATE TABLE pruned (id INTEGER PRIMARY KEY, state TEXT NOT NULL, array TEXT);

CREATE TABLE receipts (first_id INTEGER PRIMARY KEY, token TEXT UNIQUE, refusals BLOB);

-- Lists the --notify commands and the event log writers that have not finished yet.
CREATE TABLE notifications (
    id INTEGER PRIMARY KEY AUTOINCREMENT, job INTEGER NOT NULL REFERENCES jobs, user TEXT,
    first_event INTEGER, last_event INTEGER,
    total INTEGER, held INTEGER, pending INTEGER, running INTEGER, paused INTEGER,
    succeeded INTEGER, failed INTEGER, cancelled INTEGER, skipped INTEGER);
CREATE INDEX notifications_by_user ON notifications (user);
CREATE INDEX notifications_of_events ON notifications (job) WHERE first_event NOTNULL;

-- Lists the files that a process of their owner still has to remove.
CREATE TABLE removals (id INTEGER PRIMARY KEY AUTOINCREMENT, node INTEGER NOT NULL, user TEXT NOT NULL, paths BLOB NOT NULL);

-- An attempt in the state `pending` is prefetched.
CREATE TABLE attempts (
    job INTEGER NOT NULL REFERENCES jobs, task INTEGER NOT NULL, number INTEGER NOT NULL,
    state TEXT NOT NULL, resuming INTEGER, cancelling INTEGER, leased INTEGER, bound_for TEXT,
    running_since INTEGER, ran_s REAL, preemption TEXT, preempt_at INTEGER,
    old_command INTEGER,  -- It is set if the job's command has been edited since.
    reason TEXT, exit_code INTEGER, signal INTEGER, detail TEXT, error_tail TEXT,
    streamed_bytes INTEGER,
    unreachable INTEGER,  -- It was ended without a report from one of its nodes.
    cpu_s REAL, peak_memory_bytes INTEGER, run_s REAL, started_at INTEGER, ended_at INTEGER,
    PRIMARY KEY (job, task, number)) WITHOUT ROWID;
CREATE INDEX attempts_open ON attempts (job) WHERE ended_at IS NULL;

CREATE TABLE old_commands (
    job INTEGER, number INTEGER, shell INTEGER, command BLOB, PRIMARY KEY (job, number)) WITHOUT ROWID;

-- A share is what an attempt holds on one node, from its start to its end.
CREATE TABLE shares (
    job INTEGER NOT NULL, task INTEGER NOT NULL, number INTEGER NOT NULL,
    node INTEGER NOT NULL REFERENCES nodes, cpus INTEGER NOT NULL, memory_bytes INTEGER NOT NULL,
    cores INTEGER, pinned TEXT, memory_nodes TEXT, local_memory BLOB,
    gpus BLOB, gpu_memory_bytes INTEGER, use BLOB,
    PRIMARY KEY (job, task, number, node)) WITHOUT ROWID;

-- Sums what ended attempts consumed in each hour. These rows are kept after pruning.
CREATE TABLE usage (
    hour INTEGER, account TEXT, user TEXT, queue TEXT,
    cpu_s REAL, gpu_s REAL, memory_byte_s REAL, charged_cpu_s REAL, used_cpu_s REAL, measured_cpu_s REAL,
    PRIMARY KEY (hour, account, user, queue)) WITHOUT ROWID;

-- A balance is the user's decayed usage in this account at the time `balance_at`.
CREATE TABLE balances (
    account TEXT, user TEXT, balance REAL, balance_at INTEGER, PRIMARY KEY (account, user)) WITHOUT ROWID;

CREATE TABLE reservations (
    id INTEGER, node INTEGER REFERENCES nodes, token TEXT, begin INTEGER, end INTEGER, users BLOB,
    whole INTEGER, cpus INTEGER, memory_bytes INTEGER, gpus BLOB, reason TEXT,
    PRIMARY KEY (id, node)) WITHOUT ROWID;

CREATE TABLE events (
    sequence INTEGER PRIMARY KEY, time INTEGER NOT NULL, job INTEGER,
    task INTEGER, attempt INTEGER, event TEXT NOT NULL, state TEXT, detail TEXT,
    admin TEXT,       -- An admin's event is kept after its job is pruned.
    positions TEXT);  -- An event that concerns no attempt lists its tasks here.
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

void create_if_missing(const std::string& path, bool replacing) {
    const auto size = size_of(path);
    if (size > 0) return;
    // In both cases SQLite would assume a new database, and would delete the log.
    if (size || size_of(path + "-wal") > 0) {
        throw damage_in(path, size ? "it is empty" : "only its log is left");
    }
    const std::string fresh = path + ".new";
    ::unlink(fresh.c_str());
    Database{fresh, Database::Access::create}.run_script(fmt::format(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL;"
        "BEGIN; PRAGMA application_id = {}; PRAGMA user_version = {}; {} {} COMMIT;"
        "PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL;",
        application_id, schema_version,
        fmt::format(tables, request_columns, columns<Request>(), erasure_time),
        replacing ? "INSERT INTO counters VALUES ('backup', unixepoch());" : ""));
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
    if (folder < 0) return;  // Like SQLite, we tolerate a folder that cannot be opened or synced.
    ::fsync(folder);
    ::close(folder);
}

}  // namespace rmgr
