#include "core/control/nodes/node_registry.hpp"

#include <fmt/core.h>

#include <memory>

#include "core/base/version.hpp"

namespace rmgr::control {

NodeRegistry::NodeRegistry(State& state) : state_(&state) {
    const InstanceInfo& instance = state.instance();
    edit(local_node).facts.introduction = {std::string{version()}, instance.user, state.is_shared(),
                                           instance.socket, settings_of(state.config())};
    for (const Member& member : state.storage().members().all()) {
        NodeInfo& info = edit(member.node);
        info.token = member.token;
        try {
            info.facts = state.codec().decode<NodeFacts>(member.facts);
        } catch (const Error& error) {
            state.log("the record of a node cannot be read until it joins again: " + error.line());
        }
        info.facts.found.name = state.cluster().pool().nodes().at(member.node).spec.name;
    }
    describe_all();
}

void NodeRegistry::remove(NodeId node) {
    state_->engine().remove_node(node);
    nodes_.erase(node);
    next_updates_.erase(node);
}

void NodeRegistry::describe_all() {
    for (const auto& [node, info] : all()) {
        // Until the local worker's first hello, the engine keeps what was stored about it.
        if (info.facts.found.name.empty()) continue;
        describe(node);
        describe_absence(node);
        if (info.online) state_->engine().set_online(node);
    }
}

void NodeRegistry::describe(NodeId node) {
    NodeInfo& info = edit(node);
    const NodeSettings& given = info.settings();
    Machine& machine = info.machine = with_declared_gpus(info.facts.found, given.gpus);
    if (given.only_gpus) keep_only(machine.topology.gpus, *given.only_gpus);
    // Before a remote worker's first hello its hardware is unknown, so no request may count on it.
    const bool is_known = node == local_node || machine.most_attempts > 0;
    machine.cpus = is_known ? given.cpus.value_or(machine.cpus) : 0;
    machine.memory = given.memory.value_or(machine.memory);
    machine.traits.site = given.worker.site;
    machine.traits.labels = given.worker.labels;
    machine.disks.declared = given.worker.shared;

    NodeConstraints constraints{attributes_of(machine), info.facts.only_user};
    if (given.worker.accept) constraints.accept.emplace(*given.worker.accept);
    if (const auto& life = info.facts.introduction.life) {
        const Duration now = state_->now().steady;
        const Duration grace = state_->cluster().policies().grace;
        // A new broker learns the end when the pilot joins it again.
        const Duration left = info.ends.value_or(now) - now;
        constraints.time_left = left - ageing_step(left) - grace;
        constraints.time_assumed = *life / 10 - grace;
        next_updates_.erase(node);
        if (left > Duration{}) next_updates_.edit(node) = now + ageing_step(left);
    }
    state_->engine().describe_node(
        node, {.name = machine.name,
               .capacity = {machine.cpus, machine.memory, machine.most_attempts},
               .counted = given.counted,
               .graph = std::make_shared<const Graph>(machine.topology),
               .constraints = std::make_shared<const NodeConstraints>(std::move(constraints)),
               .remote = node != local_node,
               .round_trip = info.round_trip});
}

void NodeRegistry::describe_absence(NodeId node) {
    if (!state_->cluster().pool().nodes().contains(node)) return;
    const NodeInfo& info = at(node);
    std::optional<std::string> absence = info.presence.absence;
    if (info.suspect)
        absence = "has failed several jobs in a row, and is being compared with the other nodes";
    for (const StoppedProcess& process : info.stopped)
        absence = fmt::format("has a stopped {} (pid {})", process.role, process.pid);
    if (!info.pid && node != local_node) absence = "is unreachable";
    state_->engine().set_absence(node, std::move(absence));
}

void NodeRegistry::set_load(NodeId node, double load) {
    if (load == at(node).machine.traits.load) return;
    NodeInfo& info = edit(node);
    info.machine.traits.load = info.facts.found.traits.load = load;
    state_->engine().set_load(node, load);
}

void NodeRegistry::update_time_left() {
    std::vector<NodeId> due;
    for (const auto& [node, time] : *next_updates_) {
        if (time <= state_->now().steady) due.push_back(node);
    }
    for (const NodeId node : due) describe(node);
}

std::optional<Duration> NodeRegistry::next_deadline() const {
    std::optional<Duration> next;
    for (const auto& [node, time] : *next_updates_) next = sooner(next, std::optional{time});
    return next;
}

message::NodeState NodeRegistry::state_of(NodeId node) const {
    if (!at(node).pid) return message::NodeState::unreachable;
    return state_->cluster().pool().nodes().at(node).absence ? message::NodeState::unavailable
                                                             : message::NodeState::online;
}

}  // namespace rmgr::control
