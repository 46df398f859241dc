#include "cmd/cli/jobs/job_row.hpp"

#include "cmd/cli/jobs/job_text.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {

std::string note_of(const JobRecord& job) {
    if (job.is_whole_array()) {
        return counts_text(job.tasks) + (job.detail ? "; " + printable(*job.detail) : "");
    }
    if (job.reason) return short_reason(job);
    return job.detail ? printable(*job.detail) : "";
}

std::string time_and_limit(const JobRecord& job, std::optional<Duration> time) {
    const bool limited = job.limits.time && !job.is_whole_array();
    return duration_text(time) + (limited ? '/' + duration_text(job.limits.time) : "");
}

std::string nodes_text(const JobRecord& job) {
    if (job.nodes.empty()) return "-";
    return printable(job.nodes.front()) +
           (job.nodes.size() > 1 ? '+' + std::to_string(job.nodes.size() - 1) : "");
}

}  // namespace rmgr::cli
