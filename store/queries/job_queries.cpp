#include "store/queries/job_queries.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr {
namespace {

std::optional<std::string> state_list(const std::vector<JobState>& states) {
    if (states.empty()) return std::nullopt;
    std::string list;
    for (const JobState state : states) list += name_of(state);
    return list;
}

// Brackets are common in names and rare in patterns, so they are matched literally.
std::optional<std::string> glob_for(const std::optional<std::string>& name) {
    if (!name) return std::nullopt;
    // SQLite reports a long pattern with the same error as a damaged file.
    if (name->size() > 4 * longest_name) {
        throw Error{ErrorKind::usage, "the pattern of --name is too long",
                    fmt::format("a name has at most {} bytes", longest_name)};
    }
    std::string glob;
    for (const char byte : *name) glob += byte == '[' ? "[[]" : std::string(1, byte);
    return glob;
}

// Only the conditions that are set go into the SQL, because each costs time for every row.
std::string source_for(const Selector& selector, bool by_task) {
    const auto& states = selector.states;
    const bool unfinished =
        selector.ended == false || (!states.empty() && std::ranges::none_of(states, has_ended));
    const bool ended =
        selector.ended == true || (!states.empty() && std::ranges::all_of(states, has_ended));
    const std::string_view or_array = by_task ? " OR array NOTNULL" : "";

    std::string sql = "jobs";
    if (!selector.ids.empty()) {
        sql += " WHERE id IN (SELECT value FROM json_each(?2))";
    } else if (unfinished) {
        sql += " INDEXED BY jobs_unfinished WHERE 1";
    } else {
        sql += ended && !by_task ? " INDEXED BY jobs_ended WHERE 1" : " WHERE 1";
    }
    if (unfinished) sql += " AND ended_at IS NULL";
    if (ended) sql += fmt::format(" AND (ended_at NOTNULL{})", or_array);
    if (selector.name) sql += " AND name GLOB ?3";
    if (!states.empty()) sql += fmt::format(" AND (instr(?4, state){})", or_array);
    if (selector.user) sql += " AND user = ?5";
    if (selector.submitted_by) sql += " AND submitted_by = ?6";
    if (selector.ended_before) sql += " AND ended_at < ?7";
    if (selector.queue) sql += " AND queue = ?8";
    if (selector.active_since) sql += " AND (ended_at ISNULL OR ended_at >= ?9)";
    return sql;
}

Query query_selected(Database& database, std::string_view columns, const Selector& selector,
                     const Page& page) {
    return database.query(
        fmt::format("SELECT {} FROM {} AND id {} ?1 ORDER BY id {} LIMIT ?10", columns,
                    source_for(selector, page.by_task),
                    page.newest_first ? "<=" : ">=", page.newest_first ? "DESC" : "ASC"),
        page.from.value_or(page.newest_first ? std::numeric_limits<JobId>::max() : 0),
        json_list(selector.ids), glob_for(selector.name), state_list(selector.states),
        selector.user, selector.submitted_by, selector.ended_before, selector.queue,
        selector.active_since, page.limit);
}

}  // namespace

std::string json_list(std::span<const JobId> ids) {
    std::string list = "[";
    for (const JobId& id : ids) list += std::to_string(id) + (&id == &ids.back() ? "" : ",");
    return list + "]";
}

Error JobQueries::no_such_job(JobId id) {
    const auto pruned = database_->value<JobId>("SELECT value FROM counters WHERE name = 'job'");
    return {
        ErrorKind::not_found, fmt::format("there is no job {}", id),
        fmt::format("{}'rmgr queue' and 'rmgr history' list the jobs",
                    id > 0 && id <= pruned ? "either it was pruned (deleted from the history), or "
                                             "this id was used for a task of an sbatch array;  "
                                           : "")};
}

JobState JobQueries::state_of(JobId id) {
    const auto state = database_->value<JobState>("SELECT state FROM jobs WHERE id = ?", id);
    if (!state) throw no_such_job(id);
    return *state;
}

std::string JobQueries::owner_of(JobId id) {
    auto user = database_->value<std::string>("SELECT user FROM jobs WHERE id = ?", id);
    if (!user) throw no_such_job(id);
    return std::move(*user);
}

// If the submitting node has been removed, the broker's own node takes its place.
NodeId JobQueries::origin_of(JobId id) {
    return database_
        ->value<NodeId>("SELECT node FROM jobs JOIN members ON node = origin WHERE id = ?", id)
        .value_or(local_node);
}

Query JobQueries::query_jobs(std::string_view columns, const Selector& selector, const Page& page) {
    if (!page.from) {
        for (const JobId id : selector.ids) state_of(id);
        for (const TaskRange& range : selector.tasks) positions_in(range.job, {&range, 1});
    }
    return query_selected(*database_, columns, selector, page);
}

std::vector<JobId> JobQueries::select(const Selector& selector, const Page& page) {
    Query query = query_jobs("id", selector, page);
    std::vector<JobId> ids;
    for (JobId id = 0; query.next(id);) ids.push_back(id);
    return ids;
}

RangeSet JobQueries::select_all(const Selector& selector) {
    Query query = query_jobs("id", selector, {});
    RangeSet ids;
    for (JobId id = 0; query.next(id);) ids.add(id);
    return ids;
}

void JobQueries::scan(const Selector& selector, const Page& page,
                      const std::function<bool(const JobHeader&)>& visit) {
    Query query =
        query_jobs("id, started_at ISNULL AND ended_at ISNULL AND array ISNULL, name, command",
                   selector, page);
    for (JobHeader job; query.next(job.id, job.untouched, job.name, job.command);) {
        if (!visit(job)) return;
    }
}

JobTotals JobQueries::count(const Selector& selector) {
    for (const JobId id : selector.ids) state_of(id);
    JobTotals totals;
    Query query = query_selected(*database_, "id, state, array NOTNULL", selector, {});
    JobId id = 0;
    JobState state{};
    for (bool is_array = false; query.next(id, state, is_array);) {
        ++totals.jobs.total;
        ++totals.jobs[state];
        TaskCounts tasks =
            is_array ? array_counts(id).value_or(TaskCounts{}) : counts_of_plain(state);
        totals.tasks.total += tasks.total;
        for (const JobState each : every_state) totals.tasks[each] += tasks[each];
    }
    return totals;
}

Numbering JobQueries::numbering_of(JobId id) {
    std::optional<std::string> array;
    if (!database_->query("SELECT array FROM jobs WHERE id = ?", id).next(array)) {
        throw no_such_job(id);
    }
    return array ? Numbering::parse(*array) : Numbering{};
}

std::optional<RangeSet> JobQueries::positions_in(JobId id, std::span<const TaskRange> ranges) {
    if (std::ranges::count(ranges, id, &TaskRange::job) == 0) return std::nullopt;
    const Numbering numbering = numbering_of(id);
    RangeSet positions;
    for (const TaskRange& range : ranges) {
        if (range.job != id) continue;
        const RangeSet found = numbering.positions_of(range.first, range.last);
        if (found.empty()) {
            throw Error{
                ErrorKind::not_found,
                fmt::format("job {} has no task {}", id, RangeSet{range.first, range.last}.text()),
                "its tasks are " + numbering.text()};
        }
        positions.add(found);
    }
    return positions;
}

void JobQueries::for_each_notable(RangeSet::Range ids,
                                  const std::function<void(JobId, JobState, bool)>& visit) {
    Query query = database_->query(
        "SELECT id, state, array NOTNULL FROM jobs"
        " WHERE id BETWEEN ?1 AND ?2 AND (state != 'succeeded' OR array NOTNULL)"
        " UNION ALL SELECT id, state, array NOTNULL FROM pruned WHERE id BETWEEN ?1 AND ?2",
        ids.first, ids.last);
    JobId id = 0;
    JobState state{};
    for (bool is_array = false; query.next(id, state, is_array);) visit(id, state, is_array);
}

std::optional<TaskCounts> JobQueries::array_counts(JobId id) {
    static const std::string sql =
        fmt::format("SELECT {} FROM arrays WHERE job = ?", columns<TaskCounts>());
    TaskCounts counts;
    return database_->query(sql, id).next(counts) ? std::optional{counts} : std::nullopt;
}

}  // namespace rmgr
