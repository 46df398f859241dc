// Makes a job an array, and finds the mistakes that would be repeated in each of its tasks.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "cmd/api/options/job_options.hpp"
#include "cmd/api/rows/rows.hpp"

namespace rmgr {

// Reads the rows, and numbers the tasks.
TaskRows make_array(JobSpec& spec, const std::optional<RowFiles>& source);

struct LogCheck {
    bool (*is_shareable)(const std::string& log) = nullptr;
    // The check gives up, and refuses the job, after it has compared this many bytes.
    std::size_t most_bytes = std::numeric_limits<std::size_t>::max();
};
// Throws if two tasks would write the same log.
void check_logs_differ(const JobSpec& spec, const TaskRows& rows, const LogCheck& check);
// Throws if two jobs with these defaults would write the same log.
void check_logs_of_jobs_differ(const JobSpec& defaults, const LogCheck& check);
// Returns one line for each value that is probably a mistake.
std::vector<std::string> placeholder_warnings(const JobSpec& spec, const TaskRows& rows);

}  // namespace rmgr
