// Answers users' queries about jobs and events. job_queries.cpp selects jobs, records.cpp describes
// them, and events.cpp reads their events. An unknown id throws `not_found`.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/storage/history.hpp"
#include "store/store.hpp"

namespace rmgr {

class JobQueries final : public History {
public:
    JobQueries(Database& database, std::string log_directory)
        : database_(&database), rows_(database), log_directory_(std::move(log_directory)) {}

    JobState state_of(JobId id) override;
    std::string owner_of(JobId id) override;
    NodeId origin_of(JobId id) override;
    Error no_such_job(JobId id) override;
    std::vector<JobId> select(const Selector& selector, const Page& page) override;
    RangeSet select_all(const Selector& selector) override;
    JobTotals count(const Selector& selector) override;
    void scan(const Selector& selector, const Page& page,
              const std::function<bool(const JobHeader&)>& visit) override;
    std::optional<RangeSet> positions_in(JobId id, std::span<const TaskRange> ranges) override;
    void for_each_notable(
        RangeSet::Range ids,
        const std::function<void(JobId, JobState, bool is_array)>& visit) override;
    std::optional<TaskCounts> array_counts(JobId id) override;

    JobSummary summary(JobId id) override;
    JobRecord record(const JobSummary& job) override;
    JobRecord task_record(const JobSummary& job, TaskId task, Position position,
                          JobState state) override;
    bool for_each_started(JobId id, TaskId from, const std::function<bool(TaskId)>& visit) override;
    std::optional<WallTime> start_of(const AttemptKey& key) override;
    std::vector<std::string> default_logs(JobId id) override;

    EventBatch events(const EventFilter& filter, std::int64_t after, std::int64_t limit) override;
    std::int64_t cursor_before_last(const EventFilter& filter, std::int64_t count) override;

private:
    Query query_jobs(std::string_view columns, const Selector& selector, const Page& page);
    [[nodiscard]] const std::string& log_folder_of(const JobSummary& job) const {
        return job.submission.log_folder ? *job.submission.log_folder : log_directory_;
    }
    Numbering numbering_of(JobId id);
    void describe_task(JobRecord& record, const JobSummary& job, Position position,
                       std::span<const std::string> values);
    std::vector<Grant> grants_of(const AttemptKey& key);
    void scan_events(const EventFilter& filter, std::optional<std::int64_t> after,
                     std::int64_t most,
                     const std::function<bool(EventRecord&, bool matches)>& visit);

    Database* database_;
    Rows rows_;
    std::string log_directory_;
};

// The list is passed to json_each, so that one prepared statement serves any number of ids.
std::string json_list(std::span<const JobId> ids);

}  // namespace rmgr
