// Stores transitions. The row of each job is written once, however many transitions concern it.
#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "store/store.hpp"

namespace rmgr {
namespace {

constexpr std::string_view this_attempt = " WHERE job = ? AND task = ? AND number = ?";

void add_to(std::optional<Duration>& sum, std::optional<Duration> more) {
    if (more) sum = sum.value_or(Duration{}) + *more;
}

}  // namespace

struct Store::JobUpdate {
    TaskCounts counts;
    bool in_array = false;
    bool reopened = false;
    std::optional<WallTime> started_at;
    std::optional<WallTime> ended_at;
    std::optional<Reason> reason;
    std::optional<std::string> because;
    Usage usage;

    void take(const Transition& transition, WallTime now) {
        const Event& event = transition.event;
        counts = transition.counts;
        in_array = transition.in_array;
        ended_at.reset();
        if (has_ended(counts.state()))
            ended_at = event.result ? event.result->ended_at.value_or(now) : now;
        if (event.kind == EventKind::started && !started_at) started_at = now;
        if (event.kind == EventKind::retried) {
            reopened = true;
            reason.reset();
            because.reset();
        }
        if (event.detail &&
            (event.kind == EventKind::cancelling || event.kind == EventKind::cancelled ||
             event.kind == EventKind::skipped)) {
            because = event.detail;
        }
        if (!event.result) return;
        if (event.kind == EventKind::failed && !reason) reason = event.result->reason;
        add_to(usage.cpu, event.result->usage.cpu);
        add_to(usage.run_time, event.result->usage.run_time);
        usage.peak_memory = std::max(usage.peak_memory, event.result->usage.peak_memory);
    }
};

void Store::record(std::span<const Transition> transitions, const ClusterState& cluster,
                   WallTime now) {
    if (transitions.empty()) return;
    database_.begin();
    std::map<JobId, JobUpdate> updates;
    for (const Transition& transition : transitions) {
        const Event& event = transition.event;
        record_event(transition, now);
        if (event.kind == EventKind::retried) notifications_.expect(event.job);
        if (has_ended(transition.counts.state()))
            notifications_.job_ended(event.job, transition.counts);
        if (event.kind == EventKind::submitted && !transition.in_array)
            continue;  // `add_job` has stored everything.
        if (event.attempt) record_attempt(transition, *event.attempt, now);
        if (event.kind == EventKind::edited && event.spec) {
            change_profile(event.job, event.spec->request);
            if (event.spec->rules.any_dependency)
                database_.run("UPDATE jobs SET dependencies = ? WHERE id = ?",
                              event.spec->rules.dependencies, event.job);
        }
        record_tasks(transition);
        updates[event.job].take(transition, now);
    }
    for (const auto& [id, update] : updates) update_job(id, update, cluster);
    record_usage(transitions, now);
}

void Store::update_job(JobId id, const JobUpdate& update, const ClusterState& cluster) {
    static const std::string save_array =
        insert_into("arrays", "job, " + columns<Tasks>(), "REPLACE");
    const JobState state = update.counts.state();
    if (update.reopened)
        database_.run("UPDATE jobs SET reason = NULL, ended_because = NULL WHERE id = ?", id);
    database_.run(
        "UPDATE jobs SET state = ?1, ended_at = ?2, started_at = ifnull(started_at, ?3),"
        " reason = ifnull(reason, ?4), ended_because = ifnull(?5, ended_because),"
        " cpu_s = coalesce(cpu_s + ?6, cpu_s, ?6), run_s = coalesce(run_s + ?8, run_s, ?8),"
        " peak_memory_bytes = coalesce(max(peak_memory_bytes, ?7), peak_memory_bytes, ?7) WHERE id "
        "= ?9",
        state, update.ended_at, update.started_at, update.reason, update.because, update.usage, id);
    if (!update.in_array) return;
    const Job* job = cluster.find(id);
    database_.run(save_array, id, job != nullptr ? job->tasks : Tasks{.counts = update.counts});
}

void Store::insert_event(const EventRecord& event, const std::optional<RangeSet>& positions) {
    database_.write("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", ++last_event_,
                    event.time, event.job, event.task, event.attempt, event.kind, event.state,
                    event.detail, event.by, positions);
}

void Store::record_event(const Transition& transition, WallTime now) {
    const Event& event = transition.event;
    if (event.kind >= EventKind::dispatched) return;
    EventRecord record{.time = now,
                       .job = event.job,
                       .kind = event.kind,
                       .state = transition.counts.state(),
                       .detail = event.detail};
    if (event.attempt) {
        if (transition.in_array) record.task = event.attempt->task;
        record.attempt = event.attempt->number;
    }
    const bool of_tasks = transition.in_array && !event.attempt && !event.tasks.empty();
    insert_event(record, of_tasks ? std::optional{event.tasks} : std::nullopt);
    if (transition.watched) notifications_.add_event(event.job, last_event_);
}

void Store::record_attempt(const Transition& transition, const AttemptKey& key, WallTime now) {
    static const std::string add_share =
        insert_into("shares", "job, task, number, " + columns<Share>());
    static const std::string update = fmt::format(
        "UPDATE attempts SET state = ?, resuming = ?, cancelling = ?, bound_for = ?,"
        " running_since = ?, ran_s = ?, preemption = ?, preempt_at = ?,"
        " started_at = ifnull(started_at, ?){}",
        this_attempt);
    // A field that the executor did not report keeps the value that it had at the dispatch.
    static const std::string finish =
        fmt::format("UPDATE attempts SET {}{}", columns<Result>("$ = ifnull(?, $)"), this_attempt);

    const Event& event = transition.event;
    const auto& attempt = transition.attempt;
    const auto started_at = event.kind == EventKind::started ? std::optional{now} : std::nullopt;
    if (event.result) {
        Result result = *event.result;
        result.ended_at = result.ended_at.value_or(now);
        database_.run(finish, result, key);
        if (event.unreachable)
            database_.run(fmt::format("UPDATE attempts SET unreachable = 1{}", this_attempt), key);
    } else if (!attempt) {
        database_.run(fmt::format("DELETE FROM attempts{}", this_attempt), key);
        database_.run(fmt::format("DELETE FROM shares{}", this_attempt), key);
    } else if (transition.new_attempt) {
        database_.run(
            "INSERT INTO attempts (job, task, number, state, started_at, running_since, leased)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            key, attempt->state(), started_at, attempt->running_since, attempt->leased);
        for (const Share& share : attempt->allocation) database_.run(add_share, key, share);
    } else {
        database_.run(update, attempt->state(), attempt->resuming, attempt->cancelling,
                      attempt->returning, attempt->running_since, attempt->ran, attempt->preemption,
                      attempt->preempt_at, started_at, key);
    }
}

void Store::record_tasks(const Transition& transition) {
    static const std::string save_note = insert_into(
        "notes", "job, position, attempt, failures, due, own_request, " + columns<Request>(),
        "REPLACE");
    const Event& event = transition.event;
    const auto add_outcomes = [&](const RangeSet& tasks, JobState state) {
        for (const auto& range : tasks.ranges()) {
            database_.run("INSERT INTO outcomes VALUES (?, ?, ?, ?)", event.job, state, range.first,
                          range.last);
        }
    };
    for (const auto& [position, note] : event.notes) {
        database_.run(save_note, event.job, position, note.attempt, note.failures, note.due,
                      note.request);
    }
    const auto drop_outcomes = [&](JobState state) {
        RangeSet rest = outcomes(event.job, state);
        rest.remove(event.tasks);
        database_.run("DELETE FROM outcomes WHERE job = ? AND state = ?", event.job, state);
        add_outcomes(rest, state);
    };
    if (event.kind == EventKind::retried) {
        drop_outcomes(JobState::held);
        if (transition.in_array) drop_outcomes(event.state);
    }
    add_outcomes(transition.were_held, JobState::held);
    const auto outcome = event.outcome();
    if (!outcome) return;
    if (transition.in_array && outcome != JobState::succeeded) add_outcomes(event.tasks, *outcome);
    if (!transition.had_notes) return;
    for (const auto& range : event.tasks.ranges()) {
        for (const std::string_view sql :
             {"DELETE FROM notes WHERE job = ? AND position BETWEEN ? AND ? AND NOT own_request",
              "UPDATE notes SET attempt = 0 WHERE job = ? AND position BETWEEN ? AND ?"}) {
            database_.run(sql, event.job, range.first, range.last);
        }
    }
}

void Store::abandon(JobId id, WallTime now) {
    database_.write(
        "UPDATE jobs SET state = 'cancelled', ended_at = ?, array = NULL, dependencies = x'',"
        " ended_because = 'its record was damaged' WHERE id = ?",
        now, id);
    database_.run(
        "UPDATE attempts SET state = 'cancelled', ended_at = ? WHERE job = ? AND ended_at IS NULL",
        now, id);
    add_event({.time = now, .job = id, .kind = EventKind::cancelled, .state = JobState::cancelled});
}

}  // namespace rmgr
