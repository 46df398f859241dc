// Read-only queries about jobs and events, including the jobs that have ended.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/interface.hpp"
#include "core/job/event_record.hpp"
#include "core/job/selector.hpp"
#include "core/messages/counts.hpp"
#include "core/storage/submission.hpp"

namespace rmgr {

// This is one part of a listing that is ordered by job id.
struct Page {
    std::optional<JobId> from;
    std::int64_t limit = std::numeric_limits<std::int64_t>::max();
    bool newest_first = false;
    bool by_task = false;  // An array is selected if the state of one of its tasks could match.
};

// This is the part of a job that `scan` reads without a second query.
struct JobHeader {
    JobId id = 0;
    bool untouched = false;  // The job is not an array, and has neither started nor ended.
    std::string name;
    std::vector<std::string> command;
};

// This is a job without the attempts of its tasks.
struct JobSummary {
    Submission submission;
    JobRecord record;
    std::optional<std::string> ended_because;
};

struct EventFilter {
    std::span<const JobId> ids;        // If this is empty, the events of all jobs match.
    std::span<const TaskRange> tasks;  // These narrow a job to some tasks, as in Selector.
};

struct EventBatch {
    std::vector<EventRecord> events;
    // This is the last event that was examined, whether or not it matched.
    std::int64_t cursor = 0;
    bool more = false;
};

// A function that is given an unknown job id throws an error of kind `not_found`.
class History : public Interface {
public:
    virtual JobState state_of(JobId id) = 0;
    virtual std::string owner_of(JobId id) = 0;
    // Returns the node from which the job was submitted.
    virtual NodeId origin_of(JobId id) = 0;
    virtual Error no_such_job(JobId id) = 0;

    virtual std::vector<JobId> select(const Selector& selector, const Page& page) = 0;
    virtual RangeSet select_all(const Selector& selector) = 0;
    virtual JobTotals count(const Selector& selector) = 0;
    // Visits the selected jobs until `visit` returns false.
    virtual void scan(const Selector& selector, const Page& page,
                      const std::function<bool(const JobHeader&)>& visit) = 0;
    // Returns the job's tasks that `ranges` name, or nothing if they mean the whole job.
    virtual std::optional<RangeSet> positions_in(JobId id, std::span<const TaskRange> ranges) = 0;
    // Visits the arrays and the unsuccessful jobs among `ids`, even those that were pruned.
    virtual void for_each_notable(
        RangeSet::Range ids, const std::function<void(JobId, JobState, bool is_array)>& visit) = 0;
    // Returns nothing if the job is not an array, or was pruned.
    virtual std::optional<TaskCounts> array_counts(JobId id) = 0;

    // These records lack what is only in memory, such as the reason why a job waits.
    virtual JobSummary summary(JobId id) = 0;
    virtual JobRecord record(const JobSummary& job) = 0;
    virtual JobRecord task_record(const JobSummary& job, TaskId task, Position position,
                                  JobState state) = 0;
    // Visits the tasks that have an attempt, beginning at `from`, until `visit` returns false.
    virtual bool for_each_started(JobId id, TaskId from,
                                  const std::function<bool(TaskId)>& visit) = 0;
    virtual std::optional<WallTime> start_of(const AttemptKey& key) = 0;
    // Returns the logs that rmgr named: that of --notify, then one for each attempt or an array's
    // folder.
    virtual std::vector<std::string> default_logs(JobId id) = 0;

    virtual EventBatch events(const EventFilter& filter, std::int64_t after,
                              std::int64_t limit) = 0;
    // Returns the cursor after which the last `count` matching events come.
    virtual std::int64_t cursor_before_last(const EventFilter& filter, std::int64_t count) = 0;
};

}  // namespace rmgr
