#include "tests/sim/world.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace rmgr::sim {

World::World(std::uint64_t seed) : random_(seed) {
    for (NodeId id = 1, count = pick(1, 3); id <= count; ++id) {
        nodes_[id].capacity = {pick(1, 6), pick(2, 8) * gib, pick(2, 8)};
    }
    engine_ = Engine{load()};
}

// Not a standard distribution, whose results differ between libraries.
std::int64_t World::pick(std::int64_t first, std::int64_t last) {
    return first +
           static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(last - first + 1));
}

FakeNode& World::any_node(NodeId& id) {
    id = pick(1, std::ssize(nodes_));
    return nodes_.at(id);
}

void World::step() {
    NodeId id = 0;
    FakeNode& node = any_node(id);
    std::int64_t roll = pick(0, 199);
    const auto chance = [&](std::int64_t weight) { return (roll -= weight) < 0; };
    if (chance(10)) return submit();
    if (chance(20)) return change_a_job();
    if (chance(40)) return commit(true);
    if (chance(55)) return deliver_order(node);
    if (chance(20)) return finish_a_process(node);
    if (chance(30)) return deliver_result(id, node);
    if (chance(17)) return connect(id, node);
    if (chance(3)) return disconnect(id, node);
    if (chance(2)) return crash_broker();
    if (chance(2)) {
        commit(false);
        return crash_broker();
    }
    if (pick(0, 1) == 0) return cut_power();
    disconnect(id, node);
    reboot(node);
}

void World::submit() {
    Request request{.cpus = pick(1, 4)};
    if (pick(0, 1) == 0) request.memory = pick(1, 4) * gib;
    const JobId id = ++last_id_;
    requests_[id] = request;
    engine_.submit(id, request, {1, pick(0, 3) == 0 ? pick(2, 5) : 1}, pick(0, 7) == 0);
    unacknowledged_.push_back(id);
}

void World::change_a_job() {
    const JobId id = pick(std::max<JobId>(last_id_ - 12, 0), last_id_);
    if (engine_.ledger().find(id) == nullptr) return;
    switch (pick(0, 7)) {
        case 0: engine_.hold(id); break;
        case 1:
        case 2: engine_.release(id); break;
        case 3: engine_.pause(id); break;
        case 4:
        case 5: engine_.resume(id); break;
        case 6: engine_.signal(id, 10, false); break;
        default: engine_.cancel(id);
    }
}

// Without `send`, the broker dies between its commit and its sync.
void World::commit(bool send) {
    Commit commit{engine_.take_transitions(), epochs_};
    engine_.schedule();
    for (Transition& transition : engine_.take_transitions()) {
        if (transition.event.kind == EventKind::started) check_order(transition);
        commit.transitions.push_back(std::move(transition));
    }
    sync_owed_ =
        sync_owed_ || std::ranges::any_of(commit.transitions, &Transition::must_be_durable);
    disk_.push_back(std::move(commit));
    if (!send) return;
    if (std::exchange(sync_owed_, false)) synced_ = disk_.size();
    for (const JobId id : std::exchange(unacknowledged_, {})) acknowledged_.insert(id);
    for (const Order& order : engine_.take_orders()) {
        if (nodes_.at(order.node).connected) nodes_.at(order.node).inbox.push_back(order);
    }
}

void World::deliver_order(FakeNode& node) {
    if (node.inbox.empty()) return;
    const Order order = node.inbox.front();
    node.inbox.pop_front();
    const auto process = node.processes.find(order.key);
    if (process == node.processes.end()) {
        if (order.kind != Order::Kind::launch) return;
        if (!launched_.insert(order.key).second) throw std::logic_error{"an attempt started twice"};
        node.processes[order.key] = {requests_.at(order.key.job)};
    } else if (order.kind == Order::Kind::forget) {
        if (process->second.result) node.processes.erase(process);
    } else if (order.kind == Order::Kind::wish && process->second.wish != Wish::cancel) {
        process->second.wish = order.wish;
    }
}

void World::finish_a_process(FakeNode& node) {
    for (auto& [key, process] : node.processes) {
        if (process.result || process.wish == Wish::pause || pick(0, 1) == 0) continue;
        const std::int64_t code = pick(0, 2);
        if (process.wish == Wish::cancel) {
            process.result = {.state = JobState::cancelled, .signal = 15};
        } else if (code == 0) {
            process.result = {.state = JobState::succeeded, .exit_code = 0};
        } else {
            process.result = {.state = JobState::failed, .reason = Reason::exit, .exit_code = code};
        }
        true_results_[key] = *process.result;
        if (node.connected) node.outbox.push_back(key);
        return;
    }
}

void World::deliver_result(NodeId id, FakeNode& node) {
    if (node.outbox.empty()) return;
    engine_.attempt_ended(id, node.outbox.front(), true_results_.at(node.outbox.front()));
    node.outbox.pop_front();
}

void World::connect(NodeId id, FakeNode& node) {
    if (node.connected) return;
    // The broker has always finished its turn before it hears from a new worker.
    commit(true);
    node.connected = true;
    std::vector<AttemptKey> known;
    for (const auto& [key, process] : node.processes) {
        known.push_back(key);
        if (process.result) node.outbox.push_back(key);
    }
    const bool complete = epochs_.contains(id) && epochs_.at(id) == node.epoch;
    if (!complete) {
        for (const auto& [key, attempt] : engine_.ledger().attempts()) {
            if (attempt.allocation.front().node == id && !node.processes.contains(key)) {
                may_be_lost_.insert(key);
            }
        }
    }
    engine_.node_joined(id, known, complete);
    epochs_[id] = node.epoch;
}

void World::disconnect(NodeId id, FakeNode& node) {
    // Some of what was on its way still arrives.
    for (std::int64_t count = pick(0, 3); count > 0; --count) deliver_order(node);
    node.inbox.clear();
    node.outbox.clear();
    node.connected = false;
    engine_.node_left(id);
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
        reboot(node);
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

// As the store does it: from what the last transition of each job and attempt left.
Ledger World::load() const {
    std::map<JobId, Tasks> jobs;
    std::map<AttemptKey, std::optional<Attempt>> attempts;
    for (const Commit& commit : disk_) {
        for (const Transition& transition : commit.transitions) {
            jobs[transition.event.job] = transition.tasks;
            if (transition.event.attempt) attempts[*transition.event.attempt] = transition.attempt;
        }
    }
    Ledger ledger;
    for (const auto& [id, node] : nodes_)
        ledger.describe_node(id, std::to_string(id), node.capacity);
    for (const auto& [id, tasks] : jobs) {
        if (!has_ended(tasks.counts.state())) ledger.restore(id, Job{requests_.at(id), tasks});
    }
    for (const auto& [key, attempt] : attempts) {
        if (attempt) ledger.restore(key, *attempt);
    }
    return ledger;
}

void World::drain() {
    for (int round = 0; !engine_.ledger().jobs().empty(); ++round) {
        if (round == 100'000) throw std::logic_error{"the queue does not drain"};
        std::set<JobId> ids;
        for (const auto& [id, job] : engine_.ledger().jobs()) ids.insert(id);
        for (const JobId id : ids) {
            engine_.release(id);
            engine_.resume(id);
            if (engine_.ledger().pool().never_fits(requests_.at(id))) engine_.cancel(id);
        }
        for (auto& [id, node] : nodes_) {
            connect(id, node);
            while (!node.inbox.empty()) deliver_order(node);
            finish_a_process(node);
            deliver_result(id, node);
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
