#include "cmd/api/operations/job_details.hpp"

#include <fmt/core.h>

#include "cmd/api/options/job_ids.hpp"
#include "core/job/efficiency.hpp"

namespace rmgr {
namespace {

// The broker explains an array's next task. Another may have a cause of its own.
void narrow_to_task(Explanation& answer, const JobRecord& task) {
    const auto own_cause = [&](Cause cause, const char* detail, const char* verb) {
        answer = {answer.id, task.state, cause, task.detail.value_or(detail)};
        if (verb != nullptr)
            answer.remedies = {{fmt::format("rmgr {} {}", verb, id_text(answer.id, task.task)),
                                "it goes on in its turn"}};
    };
    if (task.state == JobState::held) own_cause(Cause::held, "is held", "release");
    if (task.state == JobState::paused) own_cause(Cause::paused, "is paused", "resume");
    if (task.retry_at) {
        own_cause(Cause::retry, "", nullptr);
        answer.estimated_start = task.retry_at;
    }
    answer.state = task.state;
    answer.task = task.task;
}

}  // namespace

bool has_live_usage(const JobRecord& job) {
    return !job.redacted && !job.is_whole_array() &&
           (job.state == JobState::running || job.state == JobState::paused);
}

void add_progress(JobRecord& job, const std::optional<Progress>& progress) {
    if (!progress) return;
    job.usage = progress->usage;
    job.efficiency = efficiency_of(job);
    if (progress->note) job.detail = progress->note;
}

bool needs_explaining(const JobRecord& job) {
    return !has_ended(job.state) && (!job.task || job.state == JobState::pending);
}

Explanation explanation_of(const JobRecord& job, std::optional<Explanation> by_scheduler) {
    Explanation answer = std::move(by_scheduler)
                             .value_or(Explanation{job.id.value_or(0), job.state, {}, job.detail});
    if (job.task) narrow_to_task(answer, job);
    return answer;
}

bool may_hold_its_place(const JobRecord& job) {
    return has_live_usage(job) && job.state == JobState::running;
}

void add_progress(Explanation& answer, const std::optional<Progress>& progress) {
    if (progress && progress->note) answer.detail = "holds its place: " + *progress->note;
}

}  // namespace rmgr
