#include "tests/sim/control/history_check.hpp"

#include <algorithm>
#include <cmath>

#include "core/job/dependency.hpp"

namespace rmgr::sim {
namespace {

struct JobModel {
    SchedulingSpec spec;
    std::map<Position, JobState> endings;
    std::map<Position, std::int64_t> failures;
    JobState state = JobState::pending;
    bool has_started = false;

    [[nodiscard]] Numbering numbering() const { return spec.numbering.value_or(Numbering{}); }
};

class HistoryModel {
public:
    explicit HistoryModel(const Ledger& ledger) : ledger_(&ledger) {}

    void apply(const Transition& transition) {
        const Event& event = transition.event;
        require(jobs_.contains(event.job) != (event.kind == EventKind::submitted),
                "a job is submitted once", event.job);
        JobModel& job = jobs_[event.job];
        if (event.spec) job.spec = *event.spec;
        if (event.attempt) apply_to_attempt(transition, *event.attempt, job);
        event.tasks.for_each([&](Position position) { apply_to_task(event, position, job); });
        job.state = transition.counts.state();

        TaskCounts replayed;
        for (const auto& [position, ending] : job.endings) ++replayed[ending];
        for (TaskCounts counts = transition.counts; const JobState state : every_ending)
            require(replayed[state] == counts[state], "a job is the replay of its events",
                    event.job);
    }

    void check_end() const {
        for (const auto& [id, job] : jobs_) require(has_ended(job.state), "every job ends", id);
        for (const AttemptKey& key : ledger_->started())
            require(dispatched_.contains(key), "an attempt is on disk before it starts", key);
    }

private:
    void apply_to_task(const Event& event, Position position, JobModel& job) const {
        if (event.kind == EventKind::retried) {
            require(job.endings.erase(position) == 1, "only an ended task is retried", event.job);
            job.failures.erase(position);
        }
        if (const auto outcome = event.outcome())
            require(job.endings.emplace(position, *outcome).second, "a task ends once", event.job);
        if (event.kind != EventKind::skipped) return;
        require(std::ranges::any_of(job.spec.rules.dependencies,
                                    [&](const Dependency& dependency) {
                                        const auto end = ending_for(dependency, job, position);
                                        return end && !is_met(dependency.condition, *end);
                                    }),
                "a task is skipped only if a dependency cannot be met", event.job);
    }

    void apply_to_attempt(const Transition& transition, const AttemptKey& key, JobModel& job) {
        const Event& event = transition.event;
        const Position position = event.tasks.front();
        if (transition.new_attempt) {
            require(dispatched_.insert(key).second, "an attempt is dispatched once", key);
            require(!job.endings.contains(position), "an ended task does not start", key);
            check_dependencies(key, job, position);
        }
        job.has_started = job.has_started || event.kind == EventKind::started;
        if (event.kind == EventKind::returned) dispatched_.erase(key);
        if (event.result) require(ended_.insert(key).second, "an attempt has one result", key);
        if (event.kind == EventKind::retrying && !is_free_retry(key, job, event.result.value())) {
            require(++job.failures[position] <= job.spec.rules.retries,
                    "a task runs again only if its user allows that", key);
        }
        if (transition.attempt) last_states_[key] = *transition.attempt;
    }

    [[nodiscard]] bool is_free_retry(const AttemptKey& key, const JobModel& job,
                                     const Result& result) const {
        const Attempt& attempt = last_states_.at(key);
        return attempt.preemption == Preemption::requeue ||
               (attempt.prefetched && attempt.leased) || ledger_->was_rejected(key) ||
               result.reason == Reason::out_of_memory ||
               (!job.spec.rules.hold_on.empty() && result.exit_code == 3);
    }

    void check_dependencies(const AttemptKey& key, const JobModel& job, Position position) const {
        const Rules& rules = job.spec.rules;
        const auto met = std::ranges::count_if(rules.dependencies, [&](const Dependency& one) {
            if (const auto ending = ending_for(one, job, position))
                return is_met(one.condition, *ending);
            const JobModel& parent = jobs_.at(one.job);
            return one.condition == Condition::after_start &&
                   (parent.has_started || !parent.endings.empty());
        });
        require(met == std::ssize(rules.dependencies) || (rules.any_dependency && met > 0),
                "nothing starts before its dependencies allow", key);
    }

    // Returns how the job or task has ended that the child's task at `position` depends on.
    [[nodiscard]] std::optional<JobState> ending_for(const Dependency& dependency,
                                                     const JobModel& child,
                                                     Position position) const {
        // Such an id stands for a task of an array, and has no job of its own.
        if (!jobs_.contains(dependency.job)) return JobState::cancelled;
        const JobModel& parent = jobs_.at(dependency.job);
        if (!dependency.follows_tasks())
            return has_ended(parent.state) ? std::optional{parent.state} : std::nullopt;
        const TaskId task = dependency.task.value_or(child.numbering().number_at(position));
        const auto found = parent.endings.find(parent.numbering().position_of(task).value_or(0));
        return found != parent.endings.end() ? std::optional{found->second} : std::nullopt;
    }

    const Ledger* ledger_;
    std::map<JobId, JobModel> jobs_;
    std::map<AttemptKey, Attempt> last_states_;
    std::set<AttemptKey> dispatched_;
    std::set<AttemptKey> ended_;
};

void check_usage(World& world) {
    double difference = 0;
    for (const Transition& transition : world.disk.transitions()) {
        if (transition.usage_record) difference += transition.usage_record->consumption.cpu_seconds;
    }
    const double tolerance = 1e-6 * (1 + difference);
    for (const auto& [owner, used] : world.disk.committed().usage_between({}, WallTime::max()))
        difference -= used.cpu_seconds;
    require(std::abs(difference) < tolerance, "each attempt is charged once");
}

}  // namespace

void check_history(World& world) {
    HistoryModel model{world.ledger};
    for (const Transition& transition : world.disk.transitions()) model.apply(transition);
    model.check_end();
    check_usage(world);
}

}  // namespace rmgr::sim
