#include "store/catalogue.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/environment.hpp"
#include "core/text.hpp"

namespace rmgr {
namespace {

// A list for json_each, so that one prepared statement serves any number of ids.
std::string id_list(std::span<const JobId> ids) {
    std::string list = "[";
    for (const JobId& id : ids) list += std::to_string(id) + (&id == &ids.back() ? "" : ",");
    return list + "]";
}

std::optional<std::string> state_list(const std::vector<JobState>& states) {
    if (states.empty()) return std::nullopt;
    std::string list;
    for (const JobState state : states) list += name_of(state);
    return list;
}

// Brackets are common in names and rare in patterns, so they stand for themselves.
std::optional<std::string> glob_for(const std::optional<std::string>& name) {
    if (!name) return std::nullopt;
    std::string glob;
    for (const char byte : *name) glob += byte == '[' ? "[[]" : std::string(1, byte);
    return glob;
}

std::string_view events_filter(std::span<const JobId> ids) {
    return ids.empty() ? "?1 NOTNULL" : "job IN (SELECT value FROM json_each(?1))";
}

}  // namespace

JobRecord new_record(const Submission& submission) {
    const JobSpec& spec = submission.spec;
    return {.name = spec.name,
            .user = submission.user,
            .command = spec.command,
            .cwd = spec.cwd,
            .request = spec.request};
}

Error Catalogue::no_such_job(JobId id) {
    const auto pruned = database_->value<JobId>("SELECT value FROM counters WHERE name = 'job'");
    return {ErrorKind::not_found,
            fmt::format("there is no job {}{}", id, id > 0 && id <= pruned ? " any more" : ""),
            "'rmgr queue' and 'rmgr history' list the jobs"};
}

JobState Catalogue::state_of(JobId id) {
    const auto state = database_->value<JobState>("SELECT state FROM jobs WHERE id = ?", id);
    if (!state) throw no_such_job(id);
    return *state;
}

std::vector<JobId> Catalogue::select(const Selector& selector, const Page& page) {
    if (!page.from) std::ranges::for_each(selector.ids, [&](JobId id) { state_of(id); });
    if (selector.queue && *selector.queue != JobRecord{}.queue) return {};
    const bool unfinished =
        selector.ended == false ||
        (!selector.states.empty() && std::ranges::none_of(selector.states, has_ended));

    // The conditions that pick an index are spelt out; the others switch off when NULL.
    Query query = database_->query(
        fmt::format("SELECT id FROM jobs WHERE id {} ?1 {} {} {}"
                    " AND (?3 ISNULL OR name GLOB ?3) AND (?4 ISNULL OR instr(?4, state))"
                    " AND (?5 ISNULL OR user = ?5) AND (?6 ISNULL OR submitted_by = ?6)"
                    " AND (?7 ISNULL OR ended_at < ?7) ORDER BY id {} LIMIT ?8",
                    page.newest_first ? "<=" : ">=",
                    selector.ids.empty() ? "" : "AND id IN (SELECT value FROM json_each(?2))",
                    unfinished ? "AND ended_at IS NULL" : "",
                    selector.ended == true ? "AND ended_at NOTNULL" : "",
                    page.newest_first ? "DESC" : "ASC"),
        page.from.value_or(page.newest_first ? std::numeric_limits<JobId>::max() : 0),
        id_list(selector.ids), glob_for(selector.name), state_list(selector.states), selector.user,
        selector.submitted_by, selector.ended_before, page.limit);
    std::vector<JobId> ids;
    for (JobId id = 0; query.next(id);) ids.push_back(id);
    return ids;
}

JobRecord Catalogue::record(JobId id) {
    static const std::string job_sql =
        fmt::format("SELECT {}, {}, state, ended_at, ended_because FROM jobs JOIN profiles ON profiles.id = profile WHERE jobs.id = ?",
                    columns<Submission>(), columns<Request>());
    static const std::string counts_sql = fmt::format("SELECT {} FROM arrays WHERE job = ?", columns<TaskCounts>());
    static const std::string attempt_sql = fmt::format(
        "SELECT task, number, {} FROM attempts WHERE job = ? ORDER BY task DESC, number DESC LIMIT "
        "1",
        columns<Result>());

    Submission submission;
    JobState state{};
    std::optional<WallTime> ended_at;
    std::optional<std::string> ended_because;
    if (!database_->query(job_sql, id).next(submission, submission.spec.request, state, ended_at, ended_because)) {
        throw no_such_job(id);
    }
    TaskCounts counts = counts_of_plain(state);
    if (submission.spec.array) database_->query(counts_sql, id).next(counts);
    JobRecord record = new_record(submission);
    record.id = id;
    record.state = counts.state();
    record.tasks = counts;
    record.submitted_at = submission.submitted_at;
    record.ended_at = ended_at;
    if (record.state == JobState::cancelled) record.detail = ended_because;

    AttemptKey key{id};
    if (Result result; database_->query(attempt_sql, id).next(key.task, key.number, result)) {
        record.attempt = key.number;
        record.reason = result.reason;
        record.exit_code = result.exit_code;
        record.signal = result.signal;
        if (result.detail) record.detail = result.detail;
        record.error_tail = result.error_tail;
        record.usage = result.usage;
        record.started_at = result.started_at;
        Query nodes = database_->query(
            "SELECT name FROM shares JOIN nodes ON nodes.id = node"
            " WHERE job = ? AND task = ? AND number = ?",
            key);
        for (std::string name; nodes.next(name);) record.nodes.push_back(name);
    }
    auto paths = log_paths(submission.spec, submission.attachment.has_value(), key, log_directory_);
    record.output = std::move(paths.output);
    record.error = std::move(paths.error);
    return record;
}

std::vector<std::string> Catalogue::default_logs(JobId id) {
    Query attempts = database_->query(
        "SELECT task, number FROM attempts JOIN jobs ON jobs.id = job"
        " WHERE job = ? AND output ISNULL AND NOT attachment",
        id);
    std::vector<std::string> logs;
    for (AttemptKey key{id}; attempts.next(key.task, key.number);) {
        logs.push_back(default_log(log_directory_, key, false));
    }
    return logs;
}

std::vector<EventRecord> Catalogue::events(std::span<const JobId> ids, std::int64_t after,
                                           std::int64_t limit) {
    Query query = database_->query(
        fmt::format("SELECT sequence, time, job, task, attempt, event, state, detail FROM events"
                    " WHERE {} AND sequence > ?2 ORDER BY sequence LIMIT ?3",
                    events_filter(ids)),
        id_list(ids), after, limit);
    std::vector<EventRecord> events;
    for (EventRecord event; query.next(event);) events.push_back(event);
    return events;
}

std::int64_t Catalogue::cursor_before_last(std::span<const JobId> ids, std::int64_t count) {
    return database_
        ->value<std::int64_t>(
            fmt::format(
                "SELECT sequence FROM events WHERE {} ORDER BY sequence DESC LIMIT 1 OFFSET ?2",
                events_filter(ids)),
            id_list(ids), count)
        .value_or(0);
}

}  // namespace rmgr
