#include "store/store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "store/schema.hpp"

namespace rmgr {
namespace {

// A larger database is checked by `doctor`, and as its pages are read.
constexpr std::int64_t most_pages_checked_at_start = 16384;
// More than a batch of results needs, so that a nearly full disk does not flap.
constexpr std::int64_t probe_bytes = 64 * kib;

const std::string& created(const std::string& path) {
    create_if_missing(path);
    return path;
}

// Only narrows the search, so it does no harm if another build hashes otherwise.
std::int64_t hash_of(const Context& context) {
    std::size_t hash = 0;
    for (const std::string& entry : context.environment) {
        hash = hash * 31 + std::hash<std::string>{}(entry);
    }
    return static_cast<std::int64_t>(hash);
}

bool is_sound(const Job& job) {
    const Tasks& tasks = job.tasks;
    return job.request.cpus > 0 && !has_ended(tasks.counts.state()) &&
           tasks.counts.held == tasks.held.size() && tasks.counts.pending == tasks.pending.size();
}

}  // namespace

Store::Store(const std::string& path) : database_(created(path), Database::Access::write) {
    check_version(database_);
    if (database_.value<std::int64_t>("PRAGMA page_count") <= most_pages_checked_at_start) {
        check_pages(database_);
    }
    database_.allow_checkpoints();
    database_.run_script(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;"
        "PRAGMA journal_size_limit = 8388608;");
    load_counters();
}

void Store::load_counters() {
    database_
        .query(
            "SELECT max(ifnull((SELECT max(id) FROM jobs), 0),"
            "           ifnull((SELECT value FROM counters WHERE name = 'job'), 0)),"
            "       max(ifnull((SELECT max(sequence) FROM events), 0),"
            "           ifnull((SELECT value FROM counters WHERE name = 'event'), 0))")
        .next(last_job_, last_event_);
}

void Store::save_counters() {
    database_.run("REPLACE INTO counters VALUES ('job', ?), ('event', ?)", last_job_, last_event_);
}

Snapshot Store::load() {
    Snapshot snapshot;
    Query nodes =
        database_.query(fmt::format("SELECT id, name, {} FROM nodes", columns<Amounts>()));
    NodeId node_id = 0;
    for (Node node; nodes.next(node_id, node.name, node.capacity);) {
        snapshot.ledger.describe_node(node_id, node.name, node.capacity);
    }

    Query jobs = database_.query(
        fmt::format("SELECT id, attachment, {}, {} FROM jobs WHERE ended_at IS NULL",
                    columns<Request>(), columns<Tasks>()));
    for (;;) {
        JobId id = 0;
        bool attached = false;
        Job job;
        try {
            if (!jobs.next(id, attached, job.request, job.tasks)) return snapshot;
        } catch (const Error&) {
            if (id == 0) throw;  // not this record, but the database
            job = {};
        }
        if (!is_sound(job)) {
            snapshot.unreadable.push_back(id);
            continue;
        }
        const bool started = job.tasks.counts.running + job.tasks.counts.paused > 0;
        snapshot.ledger.restore(id, std::move(job));
        if (started) load_attempts(id, snapshot.ledger);
        if (attached) snapshot.attached.push_back(id);
    }
}

void Store::load_attempts(JobId id, Ledger& ledger) {
    Query attempts = database_.query(
        "SELECT task, number, state = 'paused', resuming, cancelling FROM attempts"
        " WHERE job = ? AND ended_at IS NULL",
        id);
    AttemptKey key{id};
    Attempt attempt;
    while (
        attempts.next(key.task, key.number, attempt.paused, attempt.resuming, attempt.cancelling)) {
        Query shares = database_.query(
            fmt::format("SELECT {} FROM shares WHERE job = ? AND task = ? AND number = ?",
                        columns<Share>()),
            key);
        attempt.allocation.clear();
        for (Share share; shares.next(share);) attempt.allocation.push_back(share);
        ledger.restore(key, attempt);
    }
}

StoredJob Store::job(JobId id) {
    static const std::string sql = fmt::format(
        "SELECT {}, {} FROM jobs LEFT JOIN contexts ON contexts.id = context"
        " WHERE jobs.id = ?",
        columns<Submission>(), columns<Context>());
    StoredJob job;
    if (!database_.query(sql, id).next(job.submission, job.context)) {
        throw damage_in(database_.path(), fmt::format("job {} is missing", id));
    }
    return job;
}

std::optional<JobId> Store::job_with_token(const std::string& token) {
    return database_.value<JobId>("SELECT id FROM jobs WHERE token = ?", token);
}

std::optional<std::string> Store::epoch_of(NodeId node) {
    return database_.value<std::string>("SELECT epoch FROM nodes WHERE id = ?", node);
}

void Store::begin() {
    if (!database_.in_transaction()) database_.run("BEGIN IMMEDIATE");
}

std::int64_t Store::share_context(const Context& context) {
    static const std::string find =
        fmt::format("SELECT id FROM contexts WHERE hash = ? AND ({}) = ({})", columns<Context>(),
                    columns<Context>("?"));
    static const std::string insert = insert_into("contexts", "hash, " + columns<Context>());
    const std::int64_t hash = hash_of(context);
    if (const auto id = database_.value<std::int64_t>(find, hash, context)) return *id;
    database_.run(insert, hash, context);
    return database_.last_rowid();
}

JobId Store::add_job(const Submission& submission, const Context& context) {
    static const std::string sql = insert_into("jobs", "id, context, " + columns<Submission>());
    begin();
    database_.run(sql, last_job_ + 1, share_context(context), submission);
    return ++last_job_;
}

void Store::record(const Transition& transition, WallTime now) {
    static const std::string update = fmt::format(
        "UPDATE jobs SET state = ?, ended_at = ?, ended_because = ifnull(?, ended_because), {}"
        " WHERE id = ?",
        columns<Tasks>("$ = ?"));
    const Event& event = transition.event;
    const JobState state = transition.tasks.counts.state();
    const auto ended_at =
        has_ended(state) ? std::optional{event.result.ended_at.value_or(now)} : std::nullopt;
    const bool cancels = event.kind == EventKind::cancelling || event.kind == EventKind::cancelled;
    begin();
    database_.run(update, state, ended_at, cancels ? event.detail : std::nullopt, transition.tasks,
                  event.job);
    database_.run("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", ++last_event_, now,
                  event.job, event.attempt ? std::optional{event.attempt->number} : std::nullopt,
                  event.kind, state, event.detail,
                  event.attempt ? RangeSet{event.attempt->task} : event.tasks);
    if (event.attempt) record_attempt(transition, *event.attempt, now);
}

void Store::record_attempt(const Transition& transition, const AttemptKey& key, WallTime now) {
    constexpr std::string_view where = " WHERE job = ? AND task = ? AND number = ?";
    const auto& attempt = transition.attempt;
    if (transition.event.kind == EventKind::started) {
        static const std::string add_share =
            insert_into("shares", "job, task, number, " + columns<Share>());
        database_.run(
            "INSERT INTO attempts (job, task, number, state, started_at) VALUES (?, ?, ?, ?, ?)",
            key, JobState::running, now);
        for (const Share& share : transition.event.allocation) database_.run(add_share, key, share);
    } else if (attempt) {
        database_.run(
            fmt::format("UPDATE attempts SET state = ?, resuming = ?, cancelling = ?{}", where),
            attempt->state(), attempt->resuming, attempt->cancelling, key);
    } else {
        // What the executor could not tell keeps the value that it had at the dispatch.
        static const std::string finish =
            fmt::format("UPDATE attempts SET {}{}", columns<Result>("$ = ifnull(?, $)"), where);
        Result result = transition.event.result;
        result.ended_at = result.ended_at.value_or(now);
        database_.run(finish, result, key);
    }
}

void Store::save_node(NodeId id, const Node& node, const std::string& epoch) {
    begin();
    database_.run("REPLACE INTO nodes VALUES (?, ?, ?, ?, ?, ?)", id, node.name, epoch,
                  node.capacity);
}

void Store::retire_ids(JobId id) {
    if (id <= last_job_) return;
    begin();
    last_job_ = id;
    save_counters();
}

void Store::abandon(JobId id, WallTime now) {
    record({.event = {.kind = EventKind::cancelled, .job = id, .detail = "its record was damaged"},
            .tasks = {.counts = {.total = 1, .cancelled = 1}}},
           now);
}

void Store::forget(std::span<const JobId> ended) {
    if (ended.empty()) return;
    begin();
    save_counters();
    for (const JobId id : ended) {
        const auto context =
            database_.value<std::int64_t>("SELECT context FROM jobs WHERE id = ?", id);
        database_.run("DELETE FROM events WHERE job = ?", id);
        database_.run("DELETE FROM shares WHERE job = ?", id);
        database_.run("DELETE FROM attempts WHERE job = ?", id);
        database_.run("DELETE FROM jobs WHERE id = ?", id);
        database_.run(
            "DELETE FROM contexts WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE context = "
            "?1)",
            context);
    }
    database_.run_script("PRAGMA incremental_vacuum");
}

void Store::commit(bool durable) {
    if (database_.in_transaction()) {
        database_.run("COMMIT");
        unsynced_ = true;
    }
    if (durable && unsynced_) {
        database_.sync();
        unsynced_ = false;
    }
}

void Store::roll_back() {
    if (database_.in_transaction()) database_.run("ROLLBACK");
    load_counters();
}

void Store::probe() {
    try {
        // A log that has been copied back is written from its start again, and needs no new space.
        database_.run_script("PRAGMA wal_checkpoint(PASSIVE)");
        begin();
        database_.run("REPLACE INTO counters VALUES ('probe', randomblob(?))", probe_bytes);
        commit(false);
        database_.run("DELETE FROM counters WHERE name = 'probe'");
    } catch (const Error&) {
        roll_back();
        throw;
    }
}

}  // namespace rmgr
