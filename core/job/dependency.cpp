#include "core/job/dependency.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"

namespace rmgr {

RangeSet JobStatus::in(JobState wanted) const {
    if (wanted != JobState::succeeded)
        return tasks.contains(wanted) ? tasks.at(wanted) : RangeSet{};
    RangeSet rest = numbering.all();
    for (const auto& [other, set] : tasks) rest.remove(set);
    return rest;
}

JobState JobStatus::state_at(Position position) const {
    for (const auto& [found, set] : tasks) {
        if (set.contains(position)) return found;
    }
    return JobState::succeeded;
}

void check_dependency(const Dependency& dependency, const Numbering& child,
                      const JobStatus& parent) {
    const std::string tasks = "its tasks are " + parent.numbering.text();
    if (dependency.task && !parent.numbering.position_of(*dependency.task)) {
        throw Error{ErrorKind::not_found,
                    fmt::format("job {} has no task {}", dependency.job, *dependency.task), tasks};
    }
    if (dependency.condition != Condition::after_each) return;
    RangeSet unmatched = child.all();
    unmatched.remove(child.positions_like(parent.numbering.all(), parent.numbering));
    if (unmatched.empty()) return;
    throw Error{ErrorKind::refused,
                fmt::format("--after-each pairs tasks by number, and job {} has no task {}",
                            dependency.job, child.number_at(unmatched.front())),
                tasks};
}

RangeSet doomed_by(const Dependency& dependency, const Numbering& child, const Numbering& parent,
                   const RangeSet& ended, JobState ending) {
    if (is_met(dependency.condition, ending)) return {};
    if (dependency.condition == Condition::after_each) return child.positions_like(ended, parent);
    const auto followed = dependency.task ? parent.position_of(*dependency.task) : ended.front();
    return followed && ended.contains(*followed) ? child.all() : RangeSet{};
}

RangeSet doomed_by(const Dependency& dependency, const Numbering& child, const JobStatus& parent) {
    if (!dependency.follows_tasks()) {
        return has_ended(parent.state) && !is_met(dependency.condition, parent.state) ? child.all()
                                                                                      : RangeSet{};
    }
    RangeSet doomed;
    for (const JobState ending : every_ending) {
        if (is_met(dependency.condition, ending)) continue;
        doomed.add(doomed_by(dependency, child, parent.numbering, parent.in(ending), ending));
    }
    return doomed;
}

std::string parent_name(const Dependency& dependency) {
    return dependency.task ? fmt::format("task {}.{}", dependency.job, *dependency.task)
                           : fmt::format("job {}", dependency.job);
}

std::string why_skipped(const Dependency& dependency) {
    return fmt::format("{}{} did not {}",
                       dependency.condition == Condition::after_each ? "its task of " : "",
                       parent_name(dependency),
                       is_met(dependency.condition, JobState::failed) ? "fail" : "succeed");
}

}  // namespace rmgr
