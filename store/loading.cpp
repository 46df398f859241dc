// Reads the stored jobs, attempts and nodes back into memory.
#include <fmt/core.h>

#include <unordered_map>

#include "store/store.hpp"

namespace rmgr {
namespace {

bool is_consistent(const SchedulingSpec& spec, const Tasks& tasks) {
    return spec.request.cpus > 0 && !has_ended(tasks.counts.state()) &&
           tasks.counts.held == tasks.held.size() && tasks.counts.pending >= tasks.pending.size();
}

Tasks tasks_of_plain(JobState state, bool has_attempt) {
    Tasks tasks{.counts = counts_of_plain(state)};
    if (has_attempt) return tasks;
    if (state == JobState::held) tasks.held.add(1);
    if (state == JobState::pending) tasks.pending.add(1);
    if (state == JobState::paused) tasks.paused.add(1);
    return tasks;
}

// Caches the request of each profile, because many jobs share one.
class Requests {
public:
    explicit Requests(Database& database) : database_(&database) {}

    const Request& of(std::int64_t profile) {
        const auto [entry, fresh] = known_.try_emplace(profile, Request{.cpus = 0});
        if (fresh) database_->query(sql_, profile).next(entry->second);
        return entry->second;
    }

private:
    Database* database_;
    std::string sql_ = fmt::format("SELECT {} FROM profiles WHERE id = ?", columns<Request>());
    std::unordered_map<std::int64_t, Request> known_;
};

void read_details(Database& database, JobId id, SchedulingSpec& spec, Tasks& tasks) {
    static const std::string job_sql =
        fmt::format("SELECT attachment, array, {} FROM jobs WHERE id = ?", columns<Rules>());
    static const std::string array_sql =
        fmt::format("SELECT {} FROM arrays WHERE job = ?", columns<Tasks>());
    std::optional<std::string> array;
    database.query(job_sql, id).next(spec.attached, array, spec.rules);
    if (!array) return;
    spec.numbering = Numbering::parse(*array);
    tasks = {};
    database.query(array_sql, id).next(tasks);
}

}  // namespace

std::map<AttemptKey, Attempt> Store::open_attempts() {
    static const std::string shares_sql = fmt::format(
        "SELECT {} FROM shares WHERE job = ? AND task = ? AND number = ?", columns<Share>());
    Query query = database_.query(
        "SELECT job, task, number, state = 'paused', state = 'pending', resuming, cancelling, "
        "bound_for, running_since, ran_s, preemption, preempt_at, leased"
        " FROM attempts INDEXED BY attempts_open WHERE ended_at IS NULL");
    std::map<AttemptKey, Attempt> attempts;
    AttemptKey key;
    for (Attempt attempt;
         query.next(key, attempt.paused, attempt.prefetched, attempt.resuming, attempt.cancelling,
                    attempt.returning, attempt.running_since, attempt.ran, attempt.preemption,
                    attempt.preempt_at, attempt.leased);) {
        Allocation& allocation = attempts.emplace(key, attempt).first->second.allocation;
        Query shares = database_.query(shares_sql, key);
        for (Share share; shares.next(share);) allocation.push_back(share);
    }
    return attempts;
}

std::map<JobId, TaskNotes> Store::all_notes() {
    Query query =
        database_.query(fmt::format("SELECT job, position, attempt, failures, due, own_request, {} "
                                    "FROM notes WHERE attempt > 0",
                                    columns<Request>()));
    std::map<JobId, TaskNotes> notes;
    JobId id = 0;
    Position position = 0;
    for (TaskNote note;
         query.next(id, position, note.attempt, note.failures, note.due, note.request);) {
        notes[id].emplace(position, note);
    }
    return notes;
}

Snapshot Store::load(Now now, Policies policies) {
    Snapshot snapshot{ClusterState{now, std::move(policies)}};
    ClusterState& cluster = snapshot.cluster;
    Query nodes = database_.query(fmt::format(
        "SELECT id, name, {}, {} FROM nodes WHERE id = 1 OR id IN (SELECT node FROM members)",
        columns<Amounts>(), columns<Drain>()));
    NodeId node_id = 0;
    for (Node node; nodes.next(node_id, node.spec.name, node.spec.capacity, node.drain);) {
        cluster.describe_node(node_id, node.spec);
        cluster.set_drain(node_id, node.drain);
    }

    load_accounting(cluster);
    const auto attempts = open_attempts();
    auto notes = all_notes();
    Requests requests{database_};
    Query jobs = database_.query(
        "SELECT id, state, profile, detailed, notify NOTNULL, submitted_at, signature, name,"
        " ifnull(queue, 'default'), user, account FROM jobs WHERE ended_at IS NULL ORDER BY id");
    std::string name;
    for (SchedulingSpec plain;;) {
        JobId id = 0;
        try {
            JobState state{};
            std::int64_t profile = 0;
            bool detailed = false;
            bool notifies = false;
            WallTime submitted_at;
            std::int64_t signature = 0;
            if (!jobs.next(id, state, profile, detailed, notifies, submitted_at, signature, name,
                           plain.owner.queue, plain.owner.user, plain.owner.account)) {
                return snapshot;
            }
            plain.similarity = similarity_key_of(signature, name);
            if (notifies) notifications_.expect(id);
            auto attempt = attempts.lower_bound({id, 0, 0});
            const auto is_own = [&] {
                return attempt != attempts.end() && attempt->first.job == id;
            };
            Tasks tasks = tasks_of_plain(state, is_own());
            plain.request = requests.of(profile);
            std::optional<SchedulingSpec> own;
            if (detailed) read_details(database_, id, own.emplace(plain), tasks);
            const SchedulingSpec& spec = own ? *own : plain;
            if (!is_consistent(spec, tasks) || (tasks.counts.running > 0 && !is_own())) {
                throw damage_in(database_.path(), "a job's record contradicts itself");
            }
            const auto own_notes = notes.extract(id);
            cluster.restore(id, spec, std::move(tasks),
                            own_notes ? own_notes.mapped() : TaskNotes{}, submitted_at);
            for (; is_own(); ++attempt) cluster.restore(attempt->first, attempt->second);
            if (spec.attached) snapshot.attached.push_back(id);
        } catch (const Error& error) {
            if (id == 0 || error.kind() == ErrorKind::storage) throw;  // The record is intact.
            snapshot.unreadable.push_back(id);
        }
    }
}

StoredJob Store::job(JobId id) {
    static const std::string sql = fmt::format(
        "SELECT {}, {}, context, script, erased, content FROM jobs"
        " LEFT JOIN profiles ON profiles.id = profile LEFT JOIN job_variables ON job = jobs.id"
        " WHERE jobs.id = ?",
        columns<Submission>(), columns<Request>());
    StoredJob job;
    if (!database_.query(sql, id).next(job.submission, job.submission.spec.request, job.context,
                                       job.script, job.erased, job.submission.variables)) {
        throw damage_in(database_.path(), fmt::format("job {} is missing", id));
    }
    std::erase(job.submission.variables, "");  // Erased variables are stored as zeros.
    return job;
}

Context Store::context(ContextId id) {
    static const std::string sql =
        fmt::format("SELECT {} FROM contexts WHERE id = ?", columns<Context>());
    Context context;
    database_.query(sql, id).next(context);
    return context;
}

RangeSet Store::outcomes(JobId id, JobState state) {
    Query query = database_.query(
        "SELECT first_position, last_position FROM outcomes WHERE job = ? AND state = ? ORDER BY "
        "first_position",
        id, state);
    RangeSet set;
    for (Position first = 0, last = 0; query.next(first, last);) set.add(first, last);
    return set;
}

std::optional<JobStatus> Store::status_of(JobId id) {
    if (id < 1 || id > last_job_) return std::nullopt;
    // A plain job that succeeded leaves no trace when it is pruned.
    JobStatus status;
    std::optional<std::string> array;
    if (!database_.query("SELECT state, array FROM jobs WHERE id = ?", id)
             .next(status.state, array)) {
        database_.query("SELECT state, array FROM pruned WHERE id = ?", id)
            .next(status.state, array);
    }
    if (!array) {
        if (status.state == JobState::succeeded &&
            database_.value<JobId>(
                "SELECT last_position FROM outcomes WHERE job = ? AND state = 'cancelled' AND "
                "first_position <= ? ORDER BY first_position DESC LIMIT 1",
                retired_ids, id) >= id) {
            status.state = JobState::cancelled;
        }
        if (status.state != JobState::succeeded) status.tasks[status.state].add(1);
        return status;
    }
    status.numbering = Numbering::parse(*array);
    auto& tasks = status.tasks;
    for (const JobState state : {JobState::failed, JobState::cancelled, JobState::skipped}) {
        tasks[state] = outcomes(id, state);
    }
    if (has_ended(status.state)) return status;
    database_.query("SELECT held_tasks, pending_tasks, paused_tasks FROM arrays WHERE job = ?", id)
        .next(tasks[JobState::held], tasks[JobState::pending], tasks[JobState::paused]);
    Query open = database_.query(
        "SELECT task, state FROM attempts INDEXED BY attempts_open WHERE job = ? AND ended_at IS "
        "NULL",
        id);
    TaskId task = 0;
    for (JobState state{}; open.next(task, state);) {
        tasks[state].add(status.numbering.positions_of(task, task));
    }
    return status;
}

std::vector<JobId> Store::children_of(JobId parent) {
    Query query = database_.query("SELECT child FROM dependencies WHERE parent = ?", parent);
    std::vector<JobId> children;
    for (JobId child = 0; query.next(child);) children.push_back(child);
    return children;
}

std::map<Position, Request> Store::own_requests(JobId id) {
    static const std::string sql = fmt::format(
        "SELECT position, {} FROM notes WHERE job = ? AND own_request", columns<Request>());
    Query query = database_.query(sql, id);
    std::map<Position, Request> requests;
    Position position = 0;
    for (Request request; query.next(position, request);) requests.emplace(position, request);
    return requests;
}

TaskNotes Store::next_attempts(JobId id, const Numbering& numbering, const RangeSet& positions) {
    TaskNotes notes;
    for (auto& [position, request] : own_requests(id)) {
        if (positions.contains(position)) notes[position].request = std::move(request);
    }
    for (const auto& range : positions.ranges()) {
        Query query = database_.query(
            "SELECT task, max(number) + 1 FROM attempts WHERE job = ? AND task BETWEEN ? AND ? "
            "GROUP BY task",
            id, numbering.number_at(range.first), numbering.number_at(range.last));
        for (std::int64_t task = 0, next = 0; query.next(task, next);) {
            notes[numbering.position_of(task).value_or(0)].attempt = next;
        }
    }
    return notes;
}

}  // namespace rmgr
