// The rules for when a dependency is met, and for when it can no longer be met.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/job/job.hpp"

namespace rmgr {

// `ending` is the final state of the parent, or of the parent's task that the dependency names.
constexpr bool is_met(Condition condition, JobState ending) {
    if (condition == Condition::after_any || condition == Condition::after_start) return true;
    if (condition == Condition::after_no_success) return ending != JobState::succeeded;
    return ending ==
           (condition == Condition::after_failure ? JobState::failed : JobState::succeeded);
}

// Holds the state of every task of a job, which may be unfinished, ended or pruned.
struct JobStatus {
    JobState state = JobState::succeeded;
    Numbering numbering;
    // The sets hold positions. A task that is in none of them has succeeded.
    std::map<JobState, RangeSet> tasks;

    [[nodiscard]] RangeSet in(JobState wanted) const;
    [[nodiscard]] JobState state_at(Position position) const;
};

// Throws unless the parent has the tasks that the dependency follows.
void check_dependency(const Dependency& dependency, const Numbering& child,
                      const JobStatus& parent);
// Returns the child's tasks for which the dependency can no longer be met.
RangeSet doomed_by(const Dependency& dependency, const Numbering& child, const JobStatus& parent);
// Returns the same tasks, given only that the parent's tasks `ended` are now in the state `ending`.
RangeSet doomed_by(const Dependency& dependency, const Numbering& child, const Numbering& parent,
                   const RangeSet& ended, JobState ending);

// Returns `job 7` or `task 7.3`.
std::string parent_name(const Dependency& dependency);
std::string why_skipped(const Dependency& dependency);

}  // namespace rmgr
