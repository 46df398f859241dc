// What must hold in a World, worked out afresh and not from the engine's own sums.
#include <algorithm>
#include <stdexcept>

#include "core/job/dependency.hpp"
#include "tests/sim/world.hpp"

namespace rmgr::sim {
namespace {

void require(bool holds, const char* invariant) {
    if (!holds) throw std::logic_error{invariant};
}

bool within(const Amounts& used, const Amounts& capacity) {
    return used.cpus <= capacity.cpus && used.memory <= capacity.memory &&
           used.attempts <= capacity.attempts;
}

}  // namespace

void World::check_invariants() const {
    check_bookings();
    check_jobs();
}

void World::check_bookings() const {
    std::map<NodeId, Amounts> booked;
    for (const auto& [key, attempt] : engine_.cluster().attempts()) {
        if (attempt.prefetched) continue;
        for (const Share& share : attempt.allocation) {
            booked[share.node].cpus += attempt.paused ? 0 : share.cpus;
            booked[share.node].memory += share.memory;
            ++booked[share.node].attempts;
        }
    }
    for (const auto& [id, node] : nodes_) {
        require(booked[id] == engine_.cluster().pool().nodes().at(id).load.amounts,
                "a node's bookings are the sum of its attempts");
        // A task that took over a slot unseen is booked just before its forerunner's result comes.
        const bool results_due =
            !node.connected || std::ranges::any_of(node.processes, [&](const auto& entry) {
                return entry.second.result && engine_.cluster().attempts().contains(entry.first);
            });
        require(results_due || within(booked[id], node.spec.capacity), "nothing is booked twice");

        Amounts used;
        RangeSet pinned;
        for (const auto& [key, process] : node.processes) {
            if (process.result) continue;
            require(engine_.cluster().attempts().contains(key),
                    "a slot is free only when its processes are gone");
            used.cpus += process.desired_state == DesiredState::run ? process.share.cpus : 0;
            used.memory += process.share.memory;
            if (process.desired_state == DesiredState::run && node.inbox.empty() &&
                node.connected) {
                require(pinned.shared_with(process.share.pinned).empty(), "no CPU is pinned twice");
                pinned.add(process.share.pinned);
            }
            ++used.attempts;
        }
        // After a reconnection the pauses that make room may still be on their way.
        if (!node.inbox.empty() || !node.connected) used.cpus = 0;
        require(within(used, node.spec.capacity), "a node never runs more than it has");
    }
}

void World::check_jobs() const {
    TaskCounts by_state;
    for (const auto& [id, job] : engine_.cluster().jobs()) {
        TaskCounts expected = job.tasks.counts;
        expected.held = job.tasks.held.size();
        expected.pending = job.tasks.pending.size();
        expected.paused = job.tasks.paused.size();
        expected.running = 0;
        for (const AttemptKey& key : engine_.cluster().attempts_of(id)) {
            ++expected[engine_.cluster().attempts().at(key).state()];
        }
        require(expected == job.tasks.counts, "a job's counts match its tasks");
        require(expected.total == expected.held + expected.pending + expected.running +
                                      expected.paused + expected.succeeded + expected.failed +
                                      expected.cancelled + expected.skipped,
                "each task is in exactly one state");
        require(std::ssize(engine_.cluster().attempts_of(id)) <=
                    job.rules().max_running.value_or(most_tasks),
                "no more tasks run than --max-running allows");
        ++by_state[expected.state()];
    }
    require(by_state == engine_.cluster().job_counts(), "the totals match the jobs");
}

// Called after a whole pass, in which jobs only leave the line.
void World::check_order(const Transition& start) const {
    const Rank started{plans_.at(start.event.job).rules.priority, start.event.job};
    for (const auto& [id, job] : engine_.cluster().jobs()) {
        require(Rank{job.rules().priority, id} >= started || !engine_.cluster().next_task(job) ||
                    job.is_parked(),
                "no job passes one that is before it in line");
    }
}

void World::check_result(const Event& event) const {
    const bool may_be_lost = may_be_lost_.contains(*event.attempt);
    if (may_be_lost && event.result->state == JobState::cancelled) return;
    if (event.result->reason == Reason::lost) {
        require(may_be_lost, "an attempt is lost only with one of its nodes");
    } else if (launched_.contains(*event.attempt)) {
        Result truth = true_results_.at(*event.attempt);
        if (event.detail == "preempted") truth.detail = event.detail;
        require(event.result == truth, "the true result is recorded");
    } else {
        require(event.result->state == JobState::cancelled, "no result is made up");
    }
}

bool World::may_be_requeued(JobId id) const {
    return plans_.at(id).owner.queue == "idle" &&
           policies_.queues.at("idle").preempt == Preemption::requeue;
}

// Moving for an owner, and being lost while only waiting under a lease, use no retry.
void World::check_consent() const {
    std::set<AttemptKey> spared;
    for (const Commit& commit : disk_) {
        for (const Transition& transition : commit.transitions) {
            const Event& event = transition.event;
            if (!event.attempt) continue;
            const AttemptKey& key = *event.attempt;
            if (event.kind == EventKind::started) spared.erase(key);
            if (event.moving || (event.kind == EventKind::dispatched && event.leased))
                spared.insert(key);
            const auto free_tries =
                std::distance(spared.lower_bound({key.job, key.task, 0}), spared.lower_bound(key));
            require(key.number - free_tries <= plans_.at(key.job).rules.retries + 1 ||
                        may_be_requeued(key.job),
                    "a task runs again only by consent");
        }
    }
}

void World::check_outcomes() const {
    check_consent();
    ClusterState replayed = empty_cluster();
    std::map<JobId, JobState> endings;
    std::map<std::pair<JobId, Position>, JobState> task_endings;
    std::set<JobId> ended;
    std::set<AttemptKey> started;
    const auto is_satisfied = [&](const Dependency& dependency, Position position) {
        if (dependency.follows_tasks()) {
            const auto parent = task_endings.find({dependency.job, position});
            return parent != task_endings.end() && parent->second == JobState::succeeded;
        }
        return endings.contains(dependency.job) &&
               is_met(dependency.condition, endings.at(dependency.job));
    };
    for (const Commit& commit : disk_) {
        for (const Transition& transition : commit.transitions) {
            const Event& event = transition.event;
            const Rules& rules = plans_.at(event.job).rules;
            require(replayed.apply(event).counts == transition.counts,
                    "a job is the replay of its events");
            if (has_ended(transition.counts.state())) {
                ended.insert(event.job);
                endings[event.job] = transition.counts.state();
            }
            if (const auto outcome = event.outcome()) {
                event.tasks.for_each([&](Position position) {
                    require(task_endings.emplace(std::pair{event.job, position}, *outcome).second,
                            "a task ends once");
                });
            }
            if (event.kind == EventKind::returned) started.erase(*event.attempt);
            if (event.kind == EventKind::skipped) {
                require(!is_satisfied(rules.dependencies.at(0), event.tasks.front()),
                        "only the doomed are skipped");
            }
            if (transition.new_attempt) {
                require(started.insert(*event.attempt).second, "an attempt is dispatched once");
                for (const Dependency& dependency : rules.dependencies) {
                    require(is_satisfied(dependency, event.tasks.front()),
                            "nothing starts before its dependencies allow");
                }
            }
            if (event.result) check_result(event);
        }
    }
    require(std::ranges::includes(ended, acknowledged_), "every printed id is on disk, and ends");
    require(std::ranges::includes(started, launched_), "an attempt is on disk before it starts");
}

}  // namespace rmgr::sim
