// Builds the record of a job or a task. The cost for an array does not depend on its size.
#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/job/efficiency.hpp"
#include "core/launch/earlier_logs.hpp"
#include "core/launch/environment.hpp"
#include "core/placeholders/command_expansion.hpp"
#include "core/placeholders/parameters.hpp"
#include "store/queries/job_queries.hpp"

namespace rmgr {
namespace {

// The path ends in a slash. The folder holds every file that `default_log` names for the array.
std::string array_log_folder(std::string_view log_directory, JobId id) {
    std::string path = default_log(log_directory, {id}, false);
    return path.replace(path.rfind('.'), std::string::npos, "/");
}

void take_result(JobRecord& record, const Result& result) {
    record.usage = result.usage;
    record.started_at = result.started_at;
    // A task may have been cancelled while it waited to be tried again.
    if (result.state != record.state) return;
    record.ended_at = result.ended_at;
    record.reason = result.reason;
    record.exit_code = result.exit_code;
    record.signal = result.signal;
    record.error_tail = result.error_tail;
    if (result.detail) record.detail = result.detail;
}

// An attempt's named logs are moved aside as the next attempt is launched.
void point_to_kept_logs(JobRecord& record, const JobSpec& spec, std::string_view log_directory) {
    AttemptRecord* last_run = nullptr;
    for (AttemptRecord& attempt : record.attempts) {
        const bool failed_to_start = attempt.result.reason == Reason::launch;
        if (!attempt.result.started_at && !failed_to_start) continue;
        if (last_run != nullptr) {
            const AttemptKey key{record.id.value_or(0), record.task.value_or(sole_task),
                                 last_run->number};
            const EarlierLogs kept =
                logs_to_keep(spec, log_directory, key, {last_run->output, last_run->error},
                             {attempt.output, attempt.error});
            if (kept.output && last_run->error == last_run->output) last_run->error = kept.output;
            if (kept.output) last_run->output = kept.output;
            if (kept.error) last_run->error = kept.error;
        }
        last_run = failed_to_start ? nullptr : &attempt;
    }
}

}  // namespace

JobSummary JobQueries::summary(JobId id) {
    static const std::string sql = fmt::format(
        "SELECT {}, {}, state, started_at, ended_at, reason, ended_because, {}"
        " FROM jobs JOIN profiles ON profiles.id = profile WHERE jobs.id = ?",
        columns<Submission>(), columns<Request>(), columns<Usage>());
    JobSummary job;
    Submission& submission = job.submission;
    Result sum;
    if (!database_->query(sql, id).next(submission, submission.spec.request, sum.state,
                                        sum.started_at, sum.ended_at, sum.reason, job.ended_because,
                                        sum.usage)) {
        throw no_such_job(id);
    }
    JobRecord& record = job.record = new_record(submission);
    record.id = id;
    if (record.script) {
        record.script_hash = database_->value<std::string>(
            "SELECT hash FROM jobs JOIN scripts ON scripts.id = script WHERE jobs.id = ?", id);
    }
    if (submission.origin)
        record.submitted_on =
            database_->value<std::string>("SELECT name FROM nodes WHERE id = ?", submission.origin);
    record.state = sum.state;
    record.tasks = counts_of_plain(sum.state);
    record.submitted_at = submission.submitted_at;
    record.ended_at = sum.ended_at;
    if (sum.state == JobState::cancelled || sum.state == JobState::skipped) {
        record.detail = job.ended_because;
    }
    if (record.notify) {
        // The command runs after the job has ended, so its event is among the last few.
        database_
            ->query(
                "SELECT iif(event = 'notified', detail, NULL) FROM"
                " (SELECT sequence, event, detail FROM events WHERE job = ?"
                " ORDER BY sequence DESC LIMIT 20)"
                " WHERE event IN ('notified', 'retried') ORDER BY sequence DESC",
                id)
            .next(record.notify_error);
    }
    if (!record.array) return job;
    record.tasks = array_counts(id).value_or(record.tasks);
    record.started_at = sum.started_at;
    record.usage = sum.usage;
    if (sum.state == JobState::failed) record.reason = sum.reason;
    return job;
}

JobRecord JobQueries::record(const JobSummary& job) {
    JobRecord record = job.record;
    if (!record.array) {
        describe_task(record, job, 1, {});
        return record;
    }
    AttemptKey first{record.id.value_or(0)};
    if (database_->query("SELECT task, number FROM shares WHERE job = ? LIMIT 1", first.job)
            .next(first.task, first.number)) {
        // The tasks of an array differ in where they ran, and with --mem auto also in their memory.
        std::vector<Grant> grants = grants_of(first);
        for (Grant& grant : grants) {
            record.nodes.push_back(grant.node);
            grant.memory = record.request.memory;
        }
        set_allocation(record, std::move(grants));
        record.allocation.clear();
    }
    if (record.default_log) record.output = array_log_folder(log_folder_of(job), first.job);
    if (!job.submission.spec.error) record.error = record.output;
    record.efficiency = efficiency_of(record);
    return record;
}

JobRecord JobQueries::task_record(const JobSummary& job, TaskId task, Position position,
                                  JobState state) {
    const JobSpec& spec = job.submission.spec;
    JobRecord record = new_record(job.submission);
    record.id = job.record.id;
    record.submitted_on = job.record.submitted_on;
    record.notify_error = job.record.notify_error;
    record.script_hash = job.record.script_hash;
    if (record.script) {
        Query retried = database_->query(
            "SELECT positions, hash FROM task_scripts LEFT JOIN scripts ON scripts.id = script"
            " WHERE job = ? ORDER BY task_scripts.id",
            record.id);
        std::optional<std::string> hash;
        for (RangeSet positions; retried.next(positions, hash);) {
            if (positions.contains(position)) record.script_hash = hash;
        }
    }
    record.task = task;
    record.state = state;
    record.tasks = counts_of_plain(state);
    record.submitted_at = job.record.submitted_at;
    if (state == JobState::cancelled || state == JobState::skipped)
        record.detail = job.ended_because;

    const std::vector<std::string> values = rows_.values_of(spec, job.submission.token, position);
    expand_command(spec, task, values, record.command, record.variables);
    record.values = named_values(spec, values);
    record.tags = tags_of(spec, values);
    if (spec.serials) record.serial = serial_at(spec, record.id.value_or(0), position);
    describe_task(record, job, position, values);
    return record;
}

void JobQueries::describe_task(JobRecord& record, const JobSummary& job, Position position,
                               std::span<const std::string> values) {
    static const std::string sql = fmt::format(
        "SELECT number, old_command,"
        " preemption IS 'requeue' AND ended_at NOTNULL AND NOT cancelling,"
        " (SELECT nullif(memory_bytes, 0) FROM shares WHERE job = ?1"
        " AND task = ?2 AND shares.number = attempts.number), {} FROM attempts"
        " WHERE job = ?1 AND task = ?2 AND state != 'pending' ORDER BY number",
        columns<Result>());
    static const std::string request_sql = fmt::format(
        "SELECT {} FROM notes WHERE job = ? AND position = ? AND own_request", columns<Request>());
    AttemptKey key{record.id.value_or(0), record.task.value_or(sole_task)};
    const auto paths = [&] {
        const JobSpec& spec = job.submission.spec;
        const bool has_node =
            lower_case(spec.output.value_or("") + spec.error.value_or("")).find("{node}") !=
            std::string::npos;
        const std::vector<Grant> grants = has_node ? grants_of(key) : std::vector<Grant>{};
        return log_paths(spec, job.submission.attachment.has_value(), key, log_folder_of(job),
                         values,
                         grants.empty() ? std::nullopt : std::optional{grants.front().node});
    };
    const auto command_of = [&](std::int64_t old_command) {
        JobSpec spec = job.submission.spec;
        database_
            ->query("SELECT shell, command FROM old_commands WHERE job = ? AND number = ?", key.job,
                    old_command)
            .next(spec.shell, spec.command);
        std::vector<std::string> command = spec.command;
        std::vector<std::string> variables;
        if (spec.array) expand_command(spec, key.task, values, command, variables);
        return command;
    };
    if (database_->query(request_sql, key.job, position).next(record.request))
        set_allocation(record, {});
    Query attempts = database_->query(sql, key.job, key.task);
    std::optional<std::int64_t> old_command;
    std::optional<Bytes> memory;
    bool preempted = false;
    for (Result result; attempts.next(key.number, old_command, preempted, memory, result);) {
        LogPaths logs = paths();
        record.attempts.push_back(
            {key.number, result, std::move(logs.output), std::move(logs.error),
             old_command ? command_of(*old_command) : record.command, memory, preempted});
    }
    point_to_kept_logs(record, job.submission.spec, log_folder_of(job));
    if (!record.attempts.empty()) {
        const Result& last = record.attempts.back().result;
        record.attempt = key.number;
        if (has_ended(record.state) || !has_ended(last.state)) {
            take_result(record, last);
            record.command = record.attempts.back().command;
            set_allocation(record, grants_of(key));
            for (const Grant& grant : record.allocation) record.nodes.push_back(grant.node);
            record.efficiency = efficiency_of(record);
        } else {
            ++key.number;
        }
    }
    LogPaths logs = paths();
    record.output = std::move(logs.output);
    record.error = std::move(logs.error);
}

std::vector<Grant> JobQueries::grants_of(const AttemptKey& key) {
    static const std::string sql = fmt::format(
        "SELECT (SELECT name FROM nodes WHERE id = node), {} FROM shares"
        " WHERE job = ? AND task = ? AND number = ?",
        columns<Share>());
    Query query = database_->query(sql, key);
    std::vector<Grant> grants;
    std::string node;
    for (Share share; query.next(node, share);) grants.push_back(grant_of(share, node));
    return grants;
}

bool JobQueries::for_each_started(JobId id, TaskId from, const std::function<bool(TaskId)>& visit) {
    Query query = database_->query(
        "SELECT DISTINCT task FROM attempts WHERE job = ? AND task >= ? ORDER BY task", id, from);
    for (TaskId task = 0; query.next(task);) {
        if (!visit(task)) return false;
    }
    return true;
}

std::optional<WallTime> JobQueries::start_of(const AttemptKey& key) {
    return database_->value<WallTime>(
        "SELECT started_at FROM attempts WHERE job = ? AND task = ? AND number = ?", key);
}

std::vector<std::string> JobQueries::default_logs(JobId id) {
    std::string folder;
    bool is_array = false;
    bool by_default = false;
    database_
        ->query(
            "SELECT ifnull(log_folder, ?), array NOTNULL, output ISNULL AND NOT attachment FROM "
            "jobs WHERE id = ?",
            log_directory_, id)
        .next(folder, is_array, by_default);
    std::vector<std::string> logs{notify_log(folder, id)};
    if (is_array) {
        logs.push_back(array_log_folder(folder, id));
        return logs;
    }
    Query attempts = database_->query("SELECT number FROM attempts WHERE job = ?", id);
    for (AttemptKey key{id}; attempts.next(key.number);) {
        if (by_default) logs.push_back(default_log(folder, key, false));
        if (key.number == 1) continue;
        const EarlierLogs kept = places_for_logs(folder, {id, sole_task, key.number - 1}, false);
        if (!by_default) logs.push_back(kept.output.value());
        logs.push_back(kept.error.value());
    }
    return logs;
}

}  // namespace rmgr
