// The truth table of dependencies.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/job/job.hpp"

namespace rmgr {

// Whether a parent, or the task of it that is followed, satisfies the condition by ending so.
constexpr bool is_met(Condition condition, JobState ending) {
    if (condition == Condition::after_any || condition == Condition::after_start) return true;
    if (condition == Condition::after_no_success) return ending != JobState::succeeded;
    return ending ==
           (condition == Condition::after_failure ? JobState::failed : JobState::succeeded);
}

// Where every task of a job stands, whether the job is unfinished, has ended or was pruned.
struct JobStatus {
    JobState state = JobState::succeeded;
    Numbering numbering;
    // By position, for each state but `succeeded`, which is all the rest.
    std::map<JobState, RangeSet> tasks;

    [[nodiscard]] RangeSet in(JobState wanted) const;
    [[nodiscard]] JobState state_at(Position position) const;
};

// Throws unless the parent has the tasks that the dependency follows.
void check_dependency(const Dependency& dependency, const Numbering& child,
                      const JobStatus& parent);
// The child's tasks for which the dependency can no longer be met.
RangeSet doomed_by(const Dependency& dependency, const Numbering& child, const JobStatus& parent);
// The same, from the news that these tasks of the parent have ended so.
RangeSet doomed_by(const Dependency& dependency, const Numbering& child, const Numbering& parent,
                   const RangeSet& ended, JobState ending);

// `job 7`, or `task 7.3`.
std::string parent_name(const Dependency& dependency);
std::string why_skipped(const Dependency& dependency);

}  // namespace rmgr
