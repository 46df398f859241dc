#include "store/store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "store/file/migrations.hpp"
#include "store/file/schema.hpp"

namespace rmgr {
namespace {

// Checking a larger database would slow the start, so that is left to `doctor`.
constexpr std::int64_t most_pages_checked_at_start = 16384;
// The probe is larger than a batch of results, so that a nearly full disk does not fail again at
// once.
constexpr std::int64_t probe_bytes = 64 * kib;

constexpr std::size_t most_cached_profiles = 1024;
constexpr std::int64_t runs_that_size_memory = 5;

std::string created(std::string path, bool replacing) {
    create_if_missing(path, replacing);
    return path;
}

// Format 1 could leave copies of variables in the unused parts of pages.
void drop_stale_bytes(Database& database) {
    if (!database.value<bool>("SELECT 1 FROM job_variables")) return;
    try {
        database.run_script("VACUUM");
    } catch (const Error& error) {
        // VACUUM needs room for a second database, and the queue must open even without that.
        if (error.kind() != ErrorKind::storage) throw;
    }
}

bool is_detailed(const Submission& submission) {
    return submission.attachment || submission.spec.array || submission.spec.rules != Rules{};
}

}  // namespace

Store::Store(const std::string& path, const Watermark& reached)
    : database_(created(path, reached != Watermark{}), Database::Access::write) {
    check_version(database_);
    if (database_.value<std::int64_t>("PRAGMA page_count") <= most_pages_checked_at_start) {
        check_pages(database_);
    }
    check_watermark(database_, reached);
    database_.allow_checkpoints();
    database_.run_script(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON");
    const auto version = database_.value<std::int64_t>("PRAGMA user_version");
    migrate(database_);  // This comes after the checks, so that a refused file stays unchanged.
    if (version == 1) drop_stale_bytes(database_);
    database_.run_script("PRAGMA temp_store = MEMORY");
    // An earlier broker may have died before it cleared the log.
    std::error_code missing;
    log_holds_erased_ = std::filesystem::file_size(path + "-wal", missing) > 0 && !missing;
    limit_log();
    load_counters();
    if (last_job_ >= reached.job && last_event_ >= reached.event) return;
    database_.begin();
    retire_ids(reached.job);
    last_event_ = std::max(last_event_, reached.event);
    save_counters();
    commit(true);
}

void Store::limit_log(Bytes size) {
    database_.run_script(fmt::format("PRAGMA journal_size_limit = {}", size));
}

void Store::load_counters() {
    const Watermark mark = watermark_of(database_);
    last_job_ = mark.job;
    last_event_ = mark.event;
}

void Store::save_counters() {
    database_.run("REPLACE INTO counters VALUES ('job', ?), ('event', ?)", last_job_, last_event_);
}

std::optional<Bytes> Store::usual_peak(const JobSpec& spec, const std::string& user) {
    return database_.value<Bytes>(
        // A job that ran out of memory counts as 8/5 of its peak, so that the usual 5/4 doubles it.
        "SELECT max(peak) FROM (SELECT peak_memory_bytes * iif(state = 'succeeded', 5, 8) / 5 AS "
        "peak"
        " FROM jobs WHERE signature = ? AND (state = 'succeeded' OR reason = 'out_of_memory')"
        " AND user = ? ORDER BY id DESC LIMIT ?)",
        signature_of(spec), user, runs_that_size_memory);
}

bool Store::was_given_up(const AttemptKey& key, NodeId node) {
    return database_
        .value<bool>(
            "SELECT 1 FROM attempts JOIN shares USING (job, task, number) WHERE job = ? AND task = "
            "? AND number = ? AND node = ? AND run_s IS NULL AND unreachable",
            key, node)
        .has_value();
}

std::optional<std::int64_t> Store::last_run_before(const AttemptKey& key) {
    if (key.number == 1) return std::nullopt;
    return database_.value<std::int64_t>(
        "SELECT number FROM attempts WHERE job = ? AND task = ? AND number < ?"
        " AND started_at NOTNULL AND reason IS NOT 'launch' ORDER BY number DESC",
        key);
}

std::optional<Receipt> Store::receipt(const std::string& token) {
    Receipt receipt;
    if (!database_.query("SELECT first_id, refusals FROM receipts WHERE token = ?", token)
             .next(receipt.first_id, receipt.refusals)) {
        return std::nullopt;
    }
    return receipt;
}

void Store::save_receipt(const std::string& token, const Receipt& receipt) {
    database_.write("INSERT INTO receipts VALUES (?, ?, ?)", receipt.first_id, token,
                    receipt.refusals);
}

std::optional<JobId> Store::job_with_token(const std::string& token) {
    return database_.value<JobId>("SELECT id FROM jobs WHERE token = ?", token);
}

std::optional<std::string> Store::epoch_of(NodeId node) {
    return database_.value<std::string>("SELECT epoch FROM nodes WHERE id = ?", node);
}

ContextId Store::share_context(const Context& context) {
    static const std::string find =
        fmt::format("SELECT id FROM contexts WHERE hash = ? AND ({}) = ({})", columns<Context>(),
                    columns<Context>("?"));
    static const std::string insert =
        fmt::format("INSERT INTO contexts (padding, hash, {}) VALUES (zeroblob(4096), ?, {})",
                    columns<Context>(), columns<Context>("?"));
    const std::int64_t hash = hash_of(context.environment);
    if (const auto id = database_.value<ContextId>(find, hash, context)) return *id;
    database_.write(insert, hash, context);
    return database_.last_rowid();
}

std::int64_t Store::share_profile(ContextId context, const Request& request) {
    static const std::string find =
        fmt::format("SELECT id FROM profiles WHERE context = ? AND ({}) IS ({})",
                    columns<Request>(), columns<Request>("?"));
    static const std::string insert = insert_into("profiles", "context, " + columns<Request>());
    if (const auto known = profiles_.find({context, request}); known != profiles_.end())
        return known->second;
    auto id = database_.value<std::int64_t>(find, context, request);
    if (!id) {
        database_.run(insert, context, request);
        id = database_.last_rowid();
    }
    if (profiles_.size() == most_cached_profiles) profiles_.clear();
    return profiles_[{context, request}] = *id;
}

void Store::change_profile(JobId id, const Request& request) {
    std::int64_t old = 0;
    ContextId context = 0;
    database_
        .query(
            "SELECT profile, context FROM jobs JOIN profiles ON profiles.id = profile WHERE "
            "jobs.id = ?",
            id)
        .next(old, context);
    database_.run("UPDATE jobs SET profile = ? WHERE id = ?", share_profile(context, request), id);
    drop_profile_if_unused(old);
}

JobId Store::add_job(const Submission& submission, ContextId context, JobState state,
                     std::optional<ScriptId> script) {
    static const std::string sql = insert_into(
        "jobs", "id, state, profile, detailed, signature, script, " + columns<Submission>());
    database_.begin();
    const JobId id = last_job_ + 1;
    database_.run(sql, id, state, share_profile(context, submission.spec.request),
                  is_detailed(submission), signature_of(submission.spec), script, submission);
    if (!submission.variables.empty())
        database_.run("INSERT INTO job_variables VALUES (?, ?)", id, submission.variables);
    for (const Dependency& dependency : submission.spec.rules.dependencies) {
        database_.run("INSERT OR IGNORE INTO dependencies VALUES (?, ?)", dependency.job, id);
    }
    if (submission.spec.notify) notifications_.expect(id);
    return last_job_ = id;
}

void Store::amend(JobId id, const Submission& submission) {
    static const std::string sql =
        fmt::format("UPDATE jobs SET detailed = ?, signature = ?, {} WHERE id = ?",
                    columns<Submission>("$ = ?"));
    database_.begin();
    // Attempts that have run keep the command that they had.
    if (const JobSpec old = job(id).submission.spec; old.command != submission.spec.command) {
        const auto number =
            database_.value<std::int64_t>("SELECT count(*) FROM old_commands WHERE job = ?", id);
        database_.run("INSERT INTO old_commands VALUES (?, ?, ?, ?)", id, number, old.shell,
                      old.command);
        database_.run("UPDATE attempts SET old_command = ? WHERE job = ? AND old_command ISNULL",
                      number, id);
    }
    database_.run(sql, is_detailed(submission), signature_of(submission.spec), submission, id);
    if (submission.spec.notify) notifications_.expect(id);
}

bool Store::has_admin_hold(JobId id) {
    return database_.value<bool>("SELECT restrained FROM jobs WHERE id = ?", id).value_or(false);
}

void Store::set_admin_hold(JobId id, bool is_held) {
    database_.write("UPDATE jobs SET restrained = ? WHERE id = ?", is_held, id);
}

void Store::save_node(NodeId id, const Node& node, const std::optional<std::string>& epoch) {
    database_.write(fmt::format("REPLACE INTO nodes VALUES (?, ?, ?, {}, {})",
                                columns<Amounts>("?"), columns<Drain>("?")),
                    id, node.spec.name, epoch.value_or(epoch_of(id).value_or("")),
                    node.spec.capacity, node.drain);
}

void Store::retire_ids(JobId id) {
    if (id <= last_job_) return;
    database_.begin();
    // Nothing is known about these ids, so a job that depends on one must not assume a success.
    database_.run("INSERT INTO outcomes VALUES (?, 'cancelled', ?, ?)", retired_ids, last_job_ + 1,
                  id);
    last_job_ = id;
    save_counters();
}

void Store::take_over() {
    database_.write("DELETE FROM counters WHERE name = 'backup'");
    shrunk_ = true;  // Without a checkpoint, losing the log would undo this.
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
    if (std::exchange(shrunk_, false)) shrink_file();
}

void Store::roll_back() {
    if (database_.in_transaction()) database_.run("ROLLBACK");
    notifications_.rolled_back();
    removals_.rolled_back();
    profiles_.clear();
    load_counters();
}

void Store::probe() {
    try {
        // A log that has been copied back is written from its start again, and needs no new space.
        shrink_file();
        database_.write("REPLACE INTO counters VALUES ('probe', randomblob(?))", probe_bytes);
        commit(false);
        database_.run("DELETE FROM counters WHERE name = 'probe'");
    } catch (const Error&) {
        roll_back();
        throw;
    }
}

}  // namespace rmgr
