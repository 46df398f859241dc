// The real engine, with a fake disk, fake workers and crashes, all driven by one seed.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/engine/engine.hpp"
#include "tests/sim/dice.hpp"

namespace rmgr::sim {

// What one node's executors hold. It outlives brokers and workers, but not a reboot.
struct FakeNode {
    struct Process {
        Share share;
        bool first = true;        // it is the attempt's first node, which runs the command
        bool ends_alone = false;  // it does not outlast a long silence
        DesiredState desired_state = DesiredState::run;
        std::optional<Result> result;
    };

    NodeSpec spec;
    std::int64_t epoch = 0;
    std::map<AttemptKey, Process> processes;
    bool connected = false;
    struct Delivery {
        Order order;
        Process process;
    };
    struct Report {
        AttemptKey key;
        bool returned = false;
        Result result;
        std::optional<AttemptKey> successor;
    };
    std::deque<Delivery> inbox;
    std::deque<Report> outbox;
    std::deque<Delivery> prefetched;  // only the worker knows these
};

// One commit. Epochs are stored beside the transitions, as the broker does.
struct Commit {
    std::vector<Transition> transitions;
    std::map<NodeId, std::int64_t> epochs;
    std::map<JobId, std::pair<Tasks, TaskNotes>> jobs;  // as it left those that it touched
};

class World {
public:
    explicit World(std::uint64_t seed);

    // One thing happens, chosen by the seed.
    void step();
    // Releases and resumes everything, and runs without faults until no job is left.
    void drain();

    // Both throw std::logic_error, naming the invariant.
    void check_invariants() const;
    void check_outcomes() const;

    // How often each kind of event was stored, so that a test can tell that it was exercised.
    [[nodiscard]] std::map<EventKind, std::int64_t> event_counts() const;

private:
    std::int64_t pick(std::int64_t first, std::int64_t last) { return dice_.pick(first, last); }
    FakeNode& any_node(NodeId& id);

    void submit();
    void change_a_job();
    void commit(bool send);
    void deliver_order(FakeNode& node);
    void launch(FakeNode& node, const FakeNode::Delivery& delivery);
    static void give_back(FakeNode& node);
    void finish_a_process(FakeNode& node);
    void deliver_result(NodeId id, FakeNode& node);
    void connect(NodeId id, FakeNode& node);
    void disconnect(NodeId id, FakeNode& node);
    void trouble(NodeId id, FakeNode& node);
    void outlast_lease(NodeId id, FakeNode& node);
    void note_losses(NodeId id, const FakeNode& node, bool complete);
    void crash_broker();
    void cut_power();
    void reboot(FakeNode& node);
    [[nodiscard]] ClusterState empty_cluster() const;
    [[nodiscard]] ClusterState load() const;
    [[nodiscard]] bool may_be_requeued(JobId id) const;

    void check_bookings() const;
    void check_jobs() const;
    void check_order(const Transition& start) const;
    void check_result(const Event& event) const;
    void check_consent() const;

    Dice dice_;
    Now now_;
    Policies policies_;
    Engine engine_;
    std::map<NodeId, FakeNode> nodes_;

    std::vector<Commit> disk_;
    std::size_t synced_ = 0;  // commits that survive a power cut
    bool sync_owed_ = false;
    std::map<NodeId, std::int64_t> epochs_;
    std::vector<JobId> unacknowledged_;
    JobId last_id_ = 0;

    // The truth, which the engine never sees.
    std::map<JobId, SchedulingSpec> plans_;
    std::set<JobId> acknowledged_;
    std::set<AttemptKey> launched_;
    std::set<std::pair<AttemptKey, NodeId>> parts_launched_;
    std::map<AttemptKey, Result> true_results_;  // on the first node
    std::set<AttemptKey> may_be_lost_;
};

}  // namespace rmgr::sim
