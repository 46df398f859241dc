// What must hold in a World, worked out afresh and not from the engine's own sums.
#include <algorithm>
#include <stdexcept>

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
    for (const auto& [key, attempt] : engine_.ledger().attempts()) {
        for (const Share& share : attempt.allocation) {
            booked[share.node].cpus += attempt.paused ? 0 : share.cpus;
            booked[share.node].memory += share.memory;
            ++booked[share.node].attempts;
        }
    }
    for (const auto& [id, node] : nodes_) {
        require(booked[id] == engine_.ledger().pool().nodes().at(id).booked,
                "a node's bookings are the sum of its attempts");
        require(within(booked[id], node.capacity), "nothing is booked twice");

        Amounts used;
        for (const auto& [key, process] : node.processes) {
            if (process.result) continue;
            require(engine_.ledger().attempts().contains(key),
                    "a slot is free only when its processes are gone");
            used.cpus += process.wish == Wish::run ? process.request.cpus : 0;
            used.memory += process.request.memory.value_or(0);
            ++used.attempts;
        }
        // After a reconnection the pauses that make room may still be on their way.
        if (!node.inbox.empty() || !node.connected) used.cpus = 0;
        require(within(used, node.capacity), "a node never runs more than it has");
    }
}

void World::check_jobs() const {
    TaskCounts by_state;
    for (const auto& [id, job] : engine_.ledger().jobs()) {
        TaskCounts expected = job.tasks.counts;
        expected.held = job.tasks.held.size();
        expected.pending = job.tasks.pending.size();
        expected.paused = job.tasks.paused.size();
        expected.running = 0;
        for (const AttemptKey& key : engine_.ledger().attempts_of(id)) {
            ++expected[engine_.ledger().attempts().at(key).state()];
        }
        require(expected == job.tasks.counts, "a job's counts match its tasks");
        require(expected.total == expected.held + expected.pending + expected.running +
                                      expected.paused + expected.succeeded + expected.failed +
                                      expected.cancelled,
                "each task is in exactly one state");
        ++by_state[expected.state()];
    }
    require(by_state == engine_.ledger().job_counts(), "the totals match the jobs");
}

// Called after a whole pass, in which jobs only leave the line.
void World::check_order(const Transition& start) const {
    for (const auto& [id, job] : engine_.ledger().jobs()) {
        require(id >= start.event.job || job.tasks.pending.empty() ||
                    engine_.ledger().pool().never_fits(job.request),
                "no job passes an older one");
    }
}

void World::check_outcomes() const {
    Ledger replayed;
    std::set<JobId> ended;
    std::set<AttemptKey> started;
    for (const Commit& commit : disk_) {
        for (const Transition& transition : commit.transitions) {
            const Event& event = transition.event;
            require(replayed.apply(event).tasks == transition.tasks,
                    "a job is the replay of its events");
            if (has_ended(transition.tasks.counts.state())) ended.insert(event.job);
            if (event.kind == EventKind::started) {
                require(started.insert(*event.attempt).second, "an attempt is dispatched once");
            }
            if (transition.must_be_durable()) continue;
            if (event.result.reason == Reason::lost) {
                require(may_be_lost_.contains(*event.attempt), "only a reboot loses an attempt");
            } else if (launched_.contains(*event.attempt)) {
                require(event.result == true_results_.at(*event.attempt),
                        "the true result is recorded");
            } else {
                require(event.result.state == JobState::cancelled, "no result is made up");
            }
        }
    }
    require(std::ranges::includes(ended, acknowledged_), "every printed id is on disk, and ends");
    require(std::ranges::includes(started, launched_), "an attempt is on disk before it starts");
}

}  // namespace rmgr::sim
