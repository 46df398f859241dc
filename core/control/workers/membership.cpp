#include "core/control/workers/membership.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rmgr::control {

using namespace std::chrono_literals;

void Membership::join(ConnectionId connection, const Join& request) {
    const Duration lease = state_->config().pool.lease;
    JoinAuth::Admitted admitted = join_auth_->admit(request, lease);
    const NodeId node = admitted.node;
    disconnect(node, {ErrorKind::refused, "another worker has joined with the same name and secret",
                      "give each worker its own --name"});
    NodeInfo& info = nodes_->edit(node);
    info.facts = std::move(admitted.facts);
    info.token = admitted.token.id;
    info.trusted = admitted.token.trusted;
    info.connected = true;
    info.granted_lease = lease;
    if (const WorkerInfo& worker = info.facts.introduction; worker.life)
        info.ends = state_->now().steady + *worker.life - worker.age;
    nodes_->describe(node);
    nodes_->describe_absence(node);
    state_->act(AcceptJoin{connection, node, {lease, info.facts.only_user}});
}

void Membership::preview_local_hello(WorkerHello& hello) {
    keep_local_name(hello.machine);
    NodeInfo& info = nodes_->edit(local_node);
    info.facts.found = hello.machine;
    info.pid = hello.pid;
    nodes_->describe(local_node);
}

// Jobs and queues may ask for the node by name, and the network can rename a laptop at any time. A
// new name is taken once nothing depends on the old one, because ssh and MPI need the real name.
void Membership::keep_local_name(Machine& machine) {
    const auto& nodes = state_->cluster().pool().nodes();
    const auto known = nodes.find(local_node);
    if (known == nodes.end() || known->second.spec.name == machine.name) return;
    const std::string& name = known->second.spec.name;
    const InstanceInfo& instance = state_->instance();
    // A folder that the user has named, or a backup, may have come from another machine.
    const bool is_same_machine =
        !state_->storage().is_replacement() &&
        (instance.is_machines_folder ||
         state_->storage().epoch_of(local_node).value_or("").starts_with(instance.boot_id));
    const bool is_named = std::ranges::any_of(
        state_->config().policies.queues,
        [&](const auto& queue) { return std::ranges::count(queue.second.nodes, name) > 0; });
    if (is_same_machine && (is_named || !state_->cluster().jobs().empty())) machine.name = name;
}

void Membership::hello(NodeId node, WorkerHello hello) {
    NodeInfo& info = nodes_->edit(node);
    if (node != local_node) hello.machine.name = info.facts.found.name;
    info.online = true;
    info.pid = hello.pid;
    info.facts.found = std::move(hello.machine);
    info.presence = {};
    describe(node);
    nodes_->describe_absence(node);
    orders_->forget(node);
    system_tasks_->adopt(node, hello.attempts);
    const bool is_same_epoch = state_->storage().epoch_of(node) == hello.epoch;
    state_->engine().node_joined(node, hello.attempts, is_same_epoch);
    state_->storage().save_node(node, state_->cluster().pool().nodes().at(node), hello.epoch);
    leases_->node_came_online(node);
    if (node != local_node) {
        state_->add_event({.kind = EventKind::joined, .detail = info.machine.name});
    } else {
        // A database that was restored from a backup does not know the newest jobs.
        for (const AttemptKey& key : hello.attempts) state_->storage().retire_ids(key.job);
    }
    if (!nodes_->is_pool()) return;
    state_->after_commit([this, node, keys = std::move(hello.attempts)] {
        for (const AttemptKey& key : keys) state_->order(node, StreamRewind{key});
    });
}

void Membership::update_gpus(NodeId node, const Machine& machine) {
    Machine& known = nodes_->edit(node).facts.found;
    known.topology = machine.topology;
    known.not_enforced = machine.not_enforced;
    describe(node);
}

void Membership::describe(NodeId node) {
    nodes_->describe(node);
    gpus_->add_node(node);
    if (node != local_node)
        state_->storage().members().save_facts(node,
                                               state_->codec().encode(nodes_->at(node).facts));
}

void Membership::ping(NodeId node, const Ping& ping) {
    if (!nodes_->at(node).connected) return;
    NodeInfo& info = nodes_->edit(node);
    leases_->renew(node, info.granted_lease);
    state_->order(node, Pong{ping.sent});

    const Duration round_trip = std::clamp<Duration>(ping.round_trip, {}, 1min);
    info.clock_ahead =
        std::chrono::floor<Duration>(ping.clock - state_->now().wall) + round_trip / 2;
    const bool has_changed =
        std::chrono::abs(round_trip - info.round_trip) > 1ms + info.round_trip / 4;
    if (has_changed) info.round_trip = round_trip;
    if (ping.disks) info.facts.found.disks = *ping.disks;
    if (has_changed || ping.disks) nodes_->describe(node);
    if (ping.disks ||
        (ping.load != info.machine.traits.load && state_->cluster().pool().asks_about_load()))
        state_->request_batch();
    nodes_->set_load(node, ping.load);
}

void Membership::go_offline(NodeId node) {
    NodeInfo& info = nodes_->edit(node);
    info.connected = info.online = false;
    info.pid.reset();
    info.stopped_executors.clear();
    system_tasks_->forget_worker(node);
    gpus_->remove_node(node);
    orders_->forget(node);
    leases_->node_went_offline();
    if (state_->cluster().pool().nodes().contains(node)) state_->engine().node_left(node);
    nodes_->describe_absence(node);
}

void Membership::connection_lost(NodeId node, const std::string& cause) {
    if (!nodes_->contains(node) || !nodes_->at(node).connected) return;
    state_->add_event(
        {.kind = EventKind::unreachable, .detail = nodes_->at(node).machine.name + ": " + cause});
    go_offline(node);
}

void Membership::disconnect(NodeId node, const Error& error) {
    if (nodes_->contains(node) && nodes_->at(node).connected)
        state_->act(DisconnectWorker{node, error});
    connection_lost(node, error.what());
}

void Membership::remove(NodeId node) {
    state_->storage().members().remove(node);
    if (!nodes_->contains(node)) return;
    state_->act(
        DisconnectWorker{node, Error{ErrorKind::not_found, "this node was removed from the pool",
                                     "to join again, start the worker with a token"}});
    go_offline(node);
    leases_->node_removed(node);
    nodes_->remove(node);
}

message::GivenUp Membership::give_up(const User& user, const message::GiveUp& request) {
    const ClusterState& cluster = state_->cluster();
    const NodeId node = named_node(cluster.pool(), request.node);
    const auto attempt_count = [&] { return std::ssize(cluster.attempts_on(node)); };
    if (node == local_node) {
        throw Error{ErrorKind::refused, request.node + " is the broker's own machine",
                    "to stop jobs from starting there, use 'rmgr resource drain'"};
    }
    if (nodes_->at(node).online && (!request.remove || attempt_count() > 0)) {
        throw Error{
            ErrorKind::refused,
            fmt::format("{} is connected{}", request.node, request.remove ? ", and has jobs" : ""),
            "drain it, and cancel its jobs or let them end"};
    }
    message::GivenUp reply{.ended = attempt_count()};
    state_->engine().give_up(node);
    reply.leased = std::ranges::count_if(cluster.attempts_on(node), [&](const AttemptKey& key) {
        return cluster.attempts().at(key).leased;
    });
    reply.ended -= reply.leased;
    reply.lease_left = leases_->time_left(node);
    reply.removed = request.remove && attempt_count() == 0;
    if (reply.removed || !request.remove || reply.ended > 0) {
        state_->add_event({.kind = reply.removed ? EventKind::removed : EventKind::given_up,
                           .detail = request.node,
                           .by = user.name()});
    }
    if (reply.removed) remove(node);
    return reply;
}

void Membership::revoke(const User& user, std::int64_t token) {
    const std::vector<NodeId> nodes = join_auth_->revoke(token);
    state_->add_event({.kind = EventKind::token_revoked,
                       .detail = fmt::format("token {}", token),
                       .by = user.name()});
    for (const NodeId node : nodes)
        disconnect(node, {ErrorKind::refused, fmt::format("token {} was revoked", token)});
}

}  // namespace rmgr::control
