// Lists our jobs as other systems do: task by task, with an array's waiting tasks in one entry.
#pragma once

#include <functional>

#include "cmd/client/client.hpp"
#include "cmd/compat/common/text.hpp"

namespace rmgr::compat {

// An entry is a job, a task, or the tasks of one array that wait in the same state.
struct Entry {
    JobRecord job;
    RangeSet waiting;  // If these positions are set, `job` is the whole array in their state.

    [[nodiscard]] JobId id() const { return job.id.value_or(0); }
    [[nodiscard]] std::optional<std::string> tag(std::string_view name) const;
    [[nodiscard]] bool is_running() const {
        return job.started_at && (job.state == JobState::running || job.state == JobState::paused);
    }
    [[nodiscard]] Duration run_time() const;
    [[nodiscard]] bool awaits_jobs() const { return job.cause == Cause::dependency; }

    struct Run {
        TaskId first = 0;
        TaskId last = 0;
        std::int64_t step = 1;
    };
    [[nodiscard]] std::vector<Run> waiting_numbers() const;
};

enum class Tasks : std::uint8_t { each, waiting_together };
// With `each`, the entries are sorted by id. Otherwise the waiting ones come first.
void for_each_entry(Client& client, const Selector& select, Tasks tasks,
                    const std::function<void(const Entry&)>& visit);
// Returns each array as one record.
std::vector<JobRecord> list_jobs(Client& client, const Selector& select);

// Counts the tasks of all users that have not ended.
TaskCounts unfinished_tasks(Client& client);
// Returns the job with the highest id that is at most `id`.
std::optional<JobRecord> job_up_to(Client& client, JobId id);
std::optional<JobRecord> find_job(Client& client, JobId id);
// Waits for the whole job, and then visits each task.
void await_end(Client& client, JobId id, const std::function<void(const Entry&)>& visit);

}  // namespace rmgr::compat
