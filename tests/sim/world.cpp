#include "tests/sim/world.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "tests/unit/machines.hpp"

namespace rmgr::sim {

using namespace std::chrono_literals;

namespace {

FakeNode::Process process_of(const Attempt& attempt, NodeId node) {
    return {*std::ranges::find(attempt.allocation, node, &Share::node),
            attempt.allocation.front().node == node,
            attempt.leased || attempt.allocation.size() > 1};
}

}  // namespace

World::World(std::uint64_t seed) : dice_(seed) {
    for (NodeId id = 1, count = pick(1, 3); id <= count; ++id) {
        nodes_[id].spec = spec_of(made_up({{Unit::core, pick(1, 3)}, {Unit::thread, pick(1, 2)}}),
                                  pick(2, 8) * gib);
        nodes_[id].spec.capacity.attempts = pick(2, 8);
        nodes_[id].spec.remote = id != local_node;
    }
    policies_.scheduler.policy = static_cast<Policy>(pick(0, 4));
    policies_.queues["idle"] = {.preempt = static_cast<Preemption>(pick(0, 1)),
                                .preempt_grace = 100ms};
    engine_ = Engine{load()};
}

FakeNode& World::any_node(NodeId& id) {
    id = pick(1, std::ssize(nodes_));
    return nodes_.at(id);
}

void World::step() {
    NodeId id = 0;
    FakeNode& node = any_node(id);
    std::int64_t roll = pick(0, 209);
    const auto chance = [&](std::int64_t weight) { return (roll -= weight) < 0; };
    now_ = {now_.wall + 20ms, now_.steady + 20ms};
    engine_.advance(now_);
    if (chance(1)) {
        give_back(node);
        return;
    }
    if (chance(5)) {
        submit();
        return;
    }
    if (chance(8)) {
        change_a_job();
        return;
    }
    if (chance(40)) {
        commit(true);
        return;
    }
    if (chance(55)) {
        deliver_order(node);
        return;
    }
    if (chance(38)) {
        finish_a_process(node);
        return;
    }
    if (chance(30)) {
        deliver_result(id, node);
        return;
    }
    if (chance(17)) {
        connect(id, node);
        return;
    }
    if (chance(2)) {
        disconnect(id, node);
        return;
    }
    if (chance(10)) {
        if (node.spec.remote) trouble(id, node);
        return;
    }
    if (chance(1)) {
        crash_broker();
        return;
    }
    if (chance(2)) {
        commit(false);
        crash_broker();
        return;
    }
    if (pick(0, 1) == 0) {
        cut_power();
        return;
    }
    disconnect(id, node);
    reboot(node);
}

void World::submit() {
    const JobId id = ++last_id_;
    SchedulingSpec plan{.request = {.cpus = dice_.one_in(3) ? pick(2, 4) : 1}};
    if (dice_.one_in(4)) plan.request.memory = pick(1, 4) * gib;
    if (policies_.scheduler.policy != Policy::fcfs) {
        if (dice_.one_in(2)) plan.request.time_limit = pick(1, 3) * 1s;
        if (dice_.one_in(4)) plan.owner.queue = "idle";
        plan.owner.user = dice_.one_in(2) ? "one" : "other";
    }
    if (nodes_.size() > 1 && dice_.one_in(5)) plan.request.node_count = pick(2, std::ssize(nodes_));
    if (dice_.one_in(6)) plan.request.bind = Unit::core;
    if (dice_.one_in(2)) plan.numbering = Numbering::parse(dice_.one_in(2) ? "1-12" : "0-24:3");
    if (dice_.one_in(4)) plan.rules.priority = pick(-1, 1);
    if (dice_.one_in(4)) plan.rules.retries = pick(1, 2);
    if (dice_.one_in(6)) plan.rules.max_running = pick(1, 3);
    if (dice_.one_in(10)) plan.rules.begin = now_.wall + 2s;
    // Only on a parent that nothing has happened to; the broker settles the rest from the store.
    const JobId parent = id - pick(1, 3);
    if (const Job* job = engine_.cluster().find(parent);
        job != nullptr && job->tasks.waiting().size() == job->tasks.counts.total &&
        dice_.one_in(2)) {
        plan.rules.dependencies.push_back({static_cast<Condition>(pick(0, 3)), parent});
        if (plan.rules.dependencies.back().follows_tasks())
            plan.numbering = plans_.at(parent).numbering;
    }
    plans_[id] = plan;
    engine_.submit(id, plan, dice_.one_in(8));
    unacknowledged_.push_back(id);
}

void World::change_a_job() {
    Scope scope{pick(std::max<JobId>(last_id_ - 8, 0), last_id_)};
    if (engine_.cluster().find(scope.job) == nullptr) return;
    if (dice_.one_in(4)) scope.positions = RangeSet{pick(1, 6), pick(6, 12)};
    if (dice_.one_in(4)) scope.states = {static_cast<JobState>(pick(0, 3))};
    switch (pick(0, 7)) {
        case 0: engine_.hold(scope); break;
        case 1:
        case 2: engine_.release(scope); break;
        case 3: engine_.pause(scope); break;
        case 4:
        case 5: engine_.resume(scope); break;
        case 6: engine_.signal(scope, 10, SignalReach::first); break;
        default: engine_.cancel(scope);
    }
}

// Without `send`, the broker dies between its commit and its sync.
void World::commit(bool send) {
    Commit commit{engine_.take_transitions(), epochs_};
    engine_.schedule();
    for (Transition& transition : engine_.take_transitions()) {
        if (transition.new_attempt && policies_.scheduler.policy == Policy::fcfs)
            check_order(transition);
        commit.transitions.push_back(std::move(transition));
    }
    for (const Transition& transition : commit.transitions) {
        sync_owed_ = sync_owed_ || transition.durable;
        const Job* job = engine_.cluster().find(transition.event.job);
        commit.jobs[transition.event.job] =
            job != nullptr ? std::pair{job->tasks, job->notes()}
                           : std::pair{Tasks{.counts = transition.counts}, TaskNotes{}};
    }
    disk_.push_back(std::move(commit));
    if (!send) return;
    if (std::exchange(sync_owed_, false)) synced_ = disk_.size();
    for (const JobId id : std::exchange(unacknowledged_, {})) acknowledged_.insert(id);
    for (const Order& order : engine_.take_orders()) {
        const auto attempt = engine_.cluster().attempts().find(order.key);
        const bool open = attempt != engine_.cluster().attempts().end();
        const bool launches =
            order.kind == Order::Kind::launch || order.kind == Order::Kind::prefetch;
        if (!nodes_.at(order.node).connected || (launches && !open)) continue;
        nodes_.at(order.node)
            .inbox.push_back(
                {order, launches ? process_of(attempt->second, order.node) : FakeNode::Process{}});
    }
}

void World::launch(FakeNode& node, const FakeNode::Delivery& delivery) {
    if (!parts_launched_.emplace(delivery.order.key, delivery.process.share.node).second)
        throw std::logic_error{"an attempt started twice"};
    if (delivery.process.first) launched_.insert(delivery.order.key);
    node.processes[delivery.order.key] = delivery.process;
}

void World::give_back(FakeNode& node) {
    for (const auto& waiting : std::exchange(node.prefetched, {}))
        node.outbox.push_back({waiting.order.key, true});
}

void World::deliver_order(FakeNode& node) {
    if (node.inbox.empty()) return;
    const FakeNode::Delivery delivery = node.inbox.front();
    const Order& order = delivery.order;
    node.inbox.pop_front();
    if (order.kind == Order::Kind::recall) {
        give_back(node);
        return;
    }
    const auto process = node.processes.find(order.key);
    if (process == node.processes.end()) {
        if (order.kind == Order::Kind::prefetch) node.prefetched.push_back(delivery);
        if (order.kind != Order::Kind::launch) return;
        std::erase_if(node.prefetched,
                      [&](const auto& waiting) { return waiting.order.key == order.key; });
        launch(node, delivery);
    } else if (order.kind == Order::Kind::forget) {
        if (process->second.result) node.processes.erase(process);
    } else if (order.kind == Order::Kind::desired_state &&
               process->second.desired_state != DesiredState::cancel) {
        process->second.desired_state = order.desired_state;
    }
}

void World::finish_a_process(FakeNode& node) {
    for (auto& [key, process] : node.processes) {
        if (process.result || process.desired_state == DesiredState::pause || dice_.one_in(3))
            continue;
        if (process.desired_state == DesiredState::cancel) {
            process.result = {.state = JobState::cancelled, .signal = 15};
        } else if (dice_.one_in(4)) {
            process.result = {
                .state = JobState::failed, .reason = Reason::exit, .exit_code = pick(1, 9)};
        } else {
            process.result = {.state = JobState::succeeded, .exit_code = 0};
        }
        process.result->usage.run_time = dice_.one_in(8) ? 1000ms : 20ms;
        if (process.first) true_results_[key] = *process.result;
        if (!process.first && process.desired_state != DesiredState::cancel)
            may_be_lost_.insert(key);
        if (!node.connected) return;
        node.outbox.push_back({key, false, *process.result});
        const auto next =
            std::ranges::find(node.prefetched, slot_of({process.share}),
                              [](const auto& waiting) { return slot_of({waiting.process.share}); });
        if (next == node.prefetched.end() || process.desired_state != DesiredState::run) return;
        node.outbox.back().successor = next->order.key;
        launch(node, *next);
        node.prefetched.erase(next);
        return;
    }
}

void World::deliver_result(NodeId id, FakeNode& node) {
    if (node.outbox.empty()) return;
    const FakeNode::Report report = node.outbox.front();
    node.outbox.pop_front();
    if (report.returned) {
        engine_.attempt_returned(report.key);
        return;
    }
    engine_.attempt_ended(id, report.key, report.result, report.successor);
}

void World::connect(NodeId id, FakeNode& node) {
    if (node.connected) return;
    // The broker has always finished its turn before it hears from a new worker.
    commit(true);
    node.connected = true;
    std::vector<AttemptKey> known;
    for (const auto& [key, process] : node.processes) {
        known.push_back(key);
        if (process.result) node.outbox.push_back({key, false, *process.result});
    }
    const bool complete = epochs_.contains(id) && epochs_.at(id) == node.epoch;
    note_losses(id, node, complete);
    engine_.set_absence(id, std::nullopt);
    engine_.node_joined(id, known, complete);
    epochs_[id] = node.epoch;
}

void World::disconnect(NodeId id, FakeNode& node) {
    // Some of what was on its way still arrives.
    for (std::int64_t count = pick(0, 3); count > 0; --count) deliver_order(node);
    node.inbox.clear();
    node.outbox.clear();
    node.prefetched.clear();
    node.connected = false;
    engine_.node_left(id);
    if (node.spec.remote) engine_.set_absence(id, "is unreachable");
}

// What befalls only the machines that have joined.
void World::trouble(NodeId id, FakeNode& node) {
    if (!node.connected) {
        if (dice_.one_in(2)) {
            outlast_lease(id, node);
        } else if (dice_.one_in(2)) {
            // An admin gives up only a machine that is really down.
            ++node.epoch;
            node.processes.clear();
            note_losses(id, node, false);
            engine_.give_up(id);
        }
    } else if (engine_.cluster().pool().nodes().at(id).absence) {
        dice_.one_in(3) ? engine_.move_away(id) : engine_.set_absence(id, std::nullopt);
    } else if (dice_.one_in(3)) {
        engine_.set_absence(id, "is in use");
        engine_.yield(id, "its owner is back");
    } else if (dice_.one_in(3)) {
        disconnect(id, node);
    }
}

// The node ends what it must before the broker counts on that.
void World::outlast_lease(NodeId id, FakeNode& node) {
    for (const AttemptKey& key : engine_.cluster().attempts_on(id)) {
        if (process_of(engine_.cluster().attempts().at(key), id).ends_alone)
            may_be_lost_.insert(key);
    }
    for (auto& [key, process] : node.processes) {
        if (process.ends_alone && !process.result)
            process.result = {.state = JobState::failed, .reason = Reason::lost};
    }
    engine_.lease_expired(id);
}

void World::note_losses(NodeId id, const FakeNode& node, bool complete) {
    const ClusterState& cluster = engine_.cluster();
    for (const AttemptKey& key : cluster.attempts_on(id)) {
        const bool wide_and_inherited =
            cluster.attempts().at(key).allocation.size() > 1 && cluster.shape_of(key) == nullptr;
        if (!node.processes.contains(key) && (!complete || wide_and_inherited))
            may_be_lost_.insert(key);
    }
}

void World::crash_broker() {
    for (auto& [id, node] : nodes_) disconnect(id, node);
    engine_ = Engine{load()};
    epochs_ = disk_.empty() ? decltype(epochs_){} : disk_.back().epochs;
    unacknowledged_.clear();
    sync_owed_ = true;
}

void World::cut_power() {
    for (auto& [id, node] : nodes_) {
        disconnect(id, node);
        if (!node.spec.remote || dice_.one_in(2)) reboot(node);
    }
    disk_.resize(
        static_cast<std::size_t>(pick(static_cast<std::int64_t>(synced_), std::ssize(disk_))));
    crash_broker();
}

void World::reboot(FakeNode& node) {
    ++node.epoch;
    // A journaled result may or may not have reached the disk.
    std::erase_if(node.processes,
                  [&](const auto& entry) { return !entry.second.result || pick(0, 1) == 0; });
}

ClusterState World::empty_cluster() const {
    ClusterState cluster{now_, policies_};
    for (const auto& [id, node] : nodes_) {
        cluster.describe_node(id, node.spec);
        if (node.spec.remote) cluster.set_absence(id, "is unreachable");
    }
    return cluster;
}

// As the store does it: from what the last transition of each job and attempt left.
ClusterState World::load() const {
    decltype(Commit::jobs) jobs;
    std::map<AttemptKey, std::optional<Attempt>> attempts;
    for (const Commit& commit : disk_) {
        for (const auto& [id, job] : commit.jobs) jobs[id] = job;
        for (const Transition& transition : commit.transitions) {
            if (transition.event.attempt) attempts[*transition.event.attempt] = transition.attempt;
        }
    }
    ClusterState cluster = empty_cluster();
    for (const auto& [id, job] : jobs) {
        if (has_ended(job.first.counts.state())) continue;
        cluster.restore(id, plans_.at(id), job.first, job.second);
        for (auto entry = attempts.lower_bound({id, 0, 0});
             entry != attempts.end() && entry->first.job == id; ++entry) {
            if (entry->second) cluster.restore(entry->first, *entry->second);
        }
    }
    return cluster;
}

void World::drain() {
    for (auto& [id, node] : nodes_) {
        connect(id, node);
        engine_.set_absence(id, std::nullopt);
    }
    for (int round = 0; !engine_.cluster().jobs().empty(); ++round) {
        if (round == 10'000) throw std::logic_error{"the queue does not drain"};
        std::set<JobId> ids;
        for (const auto& [id, job] : engine_.cluster().jobs()) ids.insert(id);
        for (const JobId id : ids) {
            if (engine_.cluster().find(id) == nullptr) continue;
            engine_.release({id});
            engine_.resume({id});
            if (engine_.cluster().find(id)->is_parked()) engine_.cancel({id});
        }
        now_ = {now_.wall + 1s, now_.steady + 1s};
        engine_.advance(now_);
        for (auto& [id, node] : nodes_) {
            while (!node.inbox.empty()) deliver_order(node);
            finish_a_process(node);
            while (!node.outbox.empty()) deliver_result(id, node);
        }
        commit(true);
        check_invariants();
    }
    commit(true);
}

std::map<EventKind, std::int64_t> World::event_counts() const {
    std::map<EventKind, std::int64_t> counts;
    for (const Commit& commit : disk_) {
        for (const Transition& transition : commit.transitions) ++counts[transition.event.kind];
    }
    return counts;
}

}  // namespace rmgr::sim
