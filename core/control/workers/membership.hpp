// How workers join the pool, come online, go offline and are removed.
#pragma once

#include <string>

#include "core/control/launch/order_sender.hpp"
#include "core/control/nodes/gpu_usage.hpp"
#include "core/control/nodes/join_auth.hpp"
#include "core/control/nodes/leases.hpp"
#include "core/control/system_tasks/system_tasks.hpp"

namespace rmgr::control {

class Membership {
public:
    Membership(State& state, NodeRegistry& nodes, JoinAuth& join_auth, Leases& leases,
               GpuUsage& gpus, OrderSender& orders, SystemTasks& system_tasks)
        : state_(&state),
          nodes_(&nodes),
          join_auth_(&join_auth),
          leases_(&leases),
          gpus_(&gpus),
          orders_(&orders),
          system_tasks_(&system_tasks) {}

    // These need no batch, so they also work while the storage has failed.
    // Clients are let in after the local worker's hello, and must see its machine at once.
    void preview_local_hello(WorkerHello& hello);
    void ping(NodeId node, const Ping& ping);
    void go_offline(NodeId node);

    // These are part of a batch.
    void join(ConnectionId connection, const Join& request);
    void hello(NodeId node, WorkerHello hello);
    void update_gpus(NodeId node, const Machine& machine);
    // Describes the node again, after its hardware or its settings have changed.
    void describe(NodeId node);
    void connection_lost(NodeId node, const std::string& cause);
    // The node must have no attempts.
    void remove(NodeId node);
    message::GivenUp give_up(const User& user, const message::GiveUp& request);
    void revoke(const User& user, std::int64_t token);

private:
    void keep_local_name(Machine& machine);
    void disconnect(NodeId node, const Error& error);

    State* state_;
    NodeRegistry* nodes_;
    JoinAuth* join_auth_;
    Leases* leases_;
    GpuUsage* gpus_;
    OrderSender* orders_;
    SystemTasks* system_tasks_;
};

}  // namespace rmgr::control
