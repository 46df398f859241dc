// Looks up jobs and events for users. catalogue.cpp picks jobs, records.cpp describes them, and
// events.cpp reads their events. An id that names no job throws `not_found`.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/job/event_record.hpp"
#include "core/job/record.hpp"
#include "core/job/selector.hpp"
#include "store/store.hpp"

namespace rmgr {

// A stretch of a listing in the order of ids.
struct Page {
    std::optional<JobId> from;
    std::int64_t limit = std::numeric_limits<std::int64_t>::max();
    bool newest_first = false;
    bool by_task = false;  // so an array is picked whatever its own state, if a task's could match
};

// As much of a job as one pass over a listing reads.
struct JobHeader {
    JobId id = 0;
    bool untouched = false;  // it is no array, and has neither started nor ended
    std::string name;
    std::vector<std::string> command;
};

// A job with no regard to its tasks' attempts.
struct JobSummary {
    Submission submission;
    JobRecord record;
    std::optional<std::string> ended_because;
};

struct EventFilter {
    std::span<const JobId> ids;        // none: every job's
    std::span<const TaskRange> tasks;  // as in Selector
};

struct EventBatch {
    std::vector<EventRecord> events;
    std::int64_t cursor = 0;  // the last event that was looked at
    bool more = false;
};

class JobQueries {
public:
    JobQueries(Database& database, std::string log_directory)
        : database_(&database), rows_(database), log_directory_(std::move(log_directory)) {}

    JobState state_of(JobId id);
    std::string owner_of(JobId id);
    NodeId origin_of(JobId id);
    Error no_such_job(JobId id);
    std::vector<JobId> select(const Selector& selector, const Page& page = {});
    RangeSet select_all(const Selector& selector);
    // Until `visit` returns false.
    void scan(const Selector& selector, const Page& page,
              const std::function<bool(const JobHeader&)>& visit);
    // The tasks that `ranges` name of this job. Not set if they name none, and so mean it all.
    std::optional<RangeSet> positions_in(JobId id, std::span<const TaskRange> ranges);
    // Of these jobs, pruned ones included: all but the plain ones that succeeded.
    void for_each_notable(RangeSet::Range ids,
                          const std::function<void(JobId, JobState, bool is_array)>& visit);
    // Not set once it is pruned.
    std::optional<TaskCounts> array_counts(JobId id);

    // What only the broker knows is left out: why it waits, the grace, and where it would be
    // placed.
    JobRecord record(JobId id);
    JobSummary summary(JobId id);
    JobRecord record(const JobSummary& job);
    JobRecord task_record(const JobSummary& job, TaskId task, Position position, JobState state);
    // The numbers of the tasks that have an attempt, from `from` on, until `visit` returns false.
    bool for_each_started(JobId id, TaskId from, const std::function<bool(TaskId)>& visit);
    // When an attempt began.
    std::optional<WallTime> start_of(const AttemptKey& key);
    // The logs that rmgr itself named: that of --notify, and one for each attempt or an array's
    // folder.
    std::vector<std::string> default_logs(JobId id);

    EventBatch events(const EventFilter& filter, std::int64_t after, std::int64_t limit);
    // The cursor that `count` such events follow.
    std::int64_t cursor_before_last(const EventFilter& filter, std::int64_t count);

private:
    Query query_jobs(std::string_view columns, const Selector& selector, const Page& page);
    [[nodiscard]] const std::string& log_folder_of(const JobSummary& job) const {
        return job.submission.log_folder ? *job.submission.log_folder : log_directory_;
    }
    Numbering numbering_of(JobId id);
    void describe_task(JobRecord& record, const JobSummary& job, Position position,
                       std::span<const std::string> values);
    std::vector<Grant> grants_of(const AttemptKey& key);
    void walk_events(const EventFilter& filter, std::optional<std::int64_t> after,
                     std::int64_t most,
                     const std::function<bool(EventRecord&, bool matches)>& visit);

    Database* database_;
    Rows rows_;
    std::string log_directory_;
};

// For json_each, so that one prepared statement serves any number of ids.
std::string json_list(std::span<const JobId> ids);

// A job as it looks before anything has happened to it.
JobRecord new_record(const Submission& submission);
Grant grant_of(const Share& share, std::string node);
// Sets the allocation, with the limits that follow from it.
void set_allocation(JobRecord& record, std::vector<Grant> grants);

}  // namespace rmgr
