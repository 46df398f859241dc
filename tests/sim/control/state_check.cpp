#include "tests/sim/control/state_check.hpp"

#include <algorithm>

namespace rmgr::sim {
namespace {

void check_bookings(const ClusterState& cluster) {
    std::map<NodeId, Amounts> booked;
    std::set<std::string> whole_gpus;
    for (const auto& [key, attempt] : cluster.attempts()) {
        if (attempt.prefetched) continue;
        for (const Share& share : attempt.allocation) {
            booked[share.node].cpus += attempt.paused ? 0 : share.cpus;
            booked[share.node].memory += share.memory;
            ++booked[share.node].attempts;
            for (const std::string& gpu : share.gpus)
                require(share.gpu_memory || whole_gpus.insert(gpu).second, "a GPU has one holder",
                        key);
        }
    }
    for (const Loan& loan : cluster.loans()) booked[loan.node].cpus -= loan.cpus;
    for (const auto& [id, node] : cluster.pool().nodes()) {
        require(booked[id] == node.load.amounts, "a node's bookings are the sum of its attempts",
                node.spec.name);
    }
}

void check_counts(const ClusterState& cluster) {
    TaskCounts jobs;
    for (const auto& [id, job] : cluster.jobs()) {
        TaskCounts counts = job.tasks.counts;
        counts.held = job.tasks.held.size();
        counts.pending = job.tasks.pending.size();
        counts.paused = job.tasks.paused.size();
        counts.running = 0;
        for (const AttemptKey& key : cluster.attempts_of(id))
            ++counts[cluster.attempts().at(key).state()];
        require(counts == job.tasks.counts, "a job's counts match its tasks", id);
        std::int64_t sum = 0;
        for (const JobState state : every_state) sum += counts[state];
        require(sum == counts.total, "each task is in exactly one state", id);
        ++jobs[counts.state()];
    }
    require(jobs == cluster.job_counts(), "the totals match the jobs");
}

void check_against_database(const ClusterState& memory, const Snapshot& snapshot) {
    constexpr std::string_view invariant = "the memory equals the database";
    const ClusterState& stored = snapshot.cluster;
    require(snapshot.unreadable.empty(), "every job can be loaded");
    require(memory.jobs().size() == stored.jobs().size(), invariant, "the jobs");
    for (const auto& [id, job] : memory.jobs()) {
        const Job* loaded = stored.find(id);
        require(loaded != nullptr && job.tasks == loaded->tasks, invariant, id);
        require(job.scheduling_spec() == loaded->scheduling_spec(), "the stored spec is in use",
                id);
        require(job.notes() == loaded->notes(), "the stored notes of tasks are in use", id);
    }
    require(memory.attempts().size() == stored.attempts().size(), invariant, "the attempts");
    for (const auto& [key, attempt] : memory.attempts())
        require(stored.attempts().contains(key) && stored.attempts().at(key) == attempt, invariant,
                key);

    for (const auto& [id, node] : stored.pool().nodes()) {
        const auto& nodes = memory.pool().nodes();
        require(nodes.contains(id) && nodes.at(id).drain == node.drain, invariant, node.spec.name);
    }
    for (const auto& [id, node] : memory.pool().nodes())
        require(id == local_node || stored.pool().nodes().contains(id), invariant, node.spec.name);
    for (const Reservation& one : memory.reservations()) {
        require(std::ranges::count(stored.reservations(), one.id, &Reservation::id) > 0, invariant,
                "a reservation");
    }
}

// Jobs start in the pass at the end of a batch, so the state after it shows what they have passed.
void check_start(const World& world, const Transition& start) {
    const ClusterState& cluster = world.broker.cluster();
    const JobId id = start.event.job;
    const Job& job = cluster.jobs().at(id);
    require(std::ssize(cluster.attempts_of(id)) <= job.rules().max_running.value_or(most_tasks),
            "no more tasks run than --max-running allows", id);
    for (const Share& share : start.event.allocation) {
        const Node& node = cluster.pool().nodes().at(share.node);
        // The batch that starts a job on a pilot may also tell that pilot to leave.
        const bool is_pilot = node.spec.constraints->time_left.has_value();
        require(node.online && (!node.absence || is_pilot) && !node.drain.whole,
                "no job starts on an absent or drained node", id);
        require(start.event.kind == EventKind::dispatched ||
                    node.load.amounts.memory <= node.spec.capacity.memory || share.memory == 0,
                "no memory is booked twice", id);
        require(start.event.kind == EventKind::dispatched || !cluster.loans().empty() ||
                    node.load.amounts.cpus <= node.spec.capacity.cpus,
                "no CPU is booked twice", id);
    }
    if (world.scenario.has_policies) return;
    for (const auto& [other_id, other] : cluster.jobs()) {
        // Such a job may have become ready only through this start.
        if (std::ranges::count(other.rules().dependencies, Condition::after_start,
                               &Dependency::condition) > 0)
            continue;
        require(Rank{other.rules().priority, other_id} >= Rank{job.rules().priority, id} ||
                    !cluster.next_task(other) || other.is_parked(),
                "under fcfs no job passes this one", other_id);
    }
}

}  // namespace

void check_state(World& world, std::span<const Transition> batch) {
    const ClusterState& cluster = world.broker.cluster();
    check_bookings(cluster);
    check_counts(cluster);
    check_against_database(cluster, world.disk.committed().load(cluster.now(), cluster.policies()));
    for (const Transition& transition : batch) {
        if (transition.new_attempt) check_start(world, transition);
    }
}

}  // namespace rmgr::sim
