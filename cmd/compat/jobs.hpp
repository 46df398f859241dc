// Reading and changing jobs, the way that all the other systems' commands need to.
#pragma once

#include <ctime>
#include <functional>

#include "cmd/client/client.hpp"
#include "cmd/compat/script.hpp"

namespace rmgr::compat {

// The line that another system's command fails with, and its exit code.
struct Complaint : std::runtime_error {
    explicit Complaint(const std::string& text, int exit_code = 1)
        : std::runtime_error(text), code(exit_code) {}
    int code;
};

// A job, a task, or tasks of one array that wait alike.
struct Entry {
    JobRecord job;
    RangeSet waiting;  // by position; `job` is then the whole array, in their state

    [[nodiscard]] JobId id() const { return job.id.value_or(0); }
    [[nodiscard]] std::optional<std::string> tag(std::string_view name) const;
    [[nodiscard]] bool is_running() const {
        return job.started_at && (job.state == JobState::running || job.state == JobState::paused);
    }
    [[nodiscard]] Duration run_time() const;
    [[nodiscard]] bool awaits_jobs() const;

    struct Run {
        TaskId first = 0;
        TaskId last = 0;
        std::int64_t step = 1;
    };
    [[nodiscard]] std::vector<Run> waiting_numbers() const;
};

enum class Tasks : std::uint8_t { each, waiting_together };
// By id, if `tasks` is `each`; otherwise those that wait come first.
void for_each_entry(Client& client, const Selector& select, Tasks tasks,
                    const std::function<void(const Entry&)>& visit);
// Arrays as a whole.
std::vector<JobRecord> list_jobs(Client& client, const Selector& select);

// The job with the highest id up to this one.
std::optional<JobRecord> job_up_to(Client& client, JobId id);
std::optional<JobRecord> find_job(Client& client, JobId id);
// Adds those of these tasks that the job has, or the whole job if none are given. False if it has
// none of them.
bool add_to(Selector& select, const JobRecord& job, const std::optional<Numbering>& tasks = {});
// Puts what `add_to` gathered in order.
Selector settled(Selector select);

// Does nothing if `request` names no job.
message::Changed change(Client& client, message::Change request);
// Returns each task as it has ended.
void await_end(Client& client, JobId id, const std::function<void(const Entry&)>& visit);

// By strftime, in the user's time zone.
std::string local_text(WallTime time, const char* format);
std::int64_t seconds_of(WallTime time);
std::int64_t seconds_of(Duration duration);
// Cut and padded to `width` characters.
std::string fitted(std::string_view text, std::size_t width, bool to_the_right = false);
// Without the empty ones.
Words list_items(std::string_view text, char separator = ',');
// An empty list allows all.
bool allows(const Words& wanted, std::string_view value);
// With the wildcards of a shell.
bool fits(const std::string& pattern, const std::string& text);

}  // namespace rmgr::compat
