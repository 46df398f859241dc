// The broker's end of the connections to workers, and the network that carries them.
#include <algorithm>

#include "core/control/nodes/validation.hpp"
#include "tests/sim/control/world.hpp"

namespace rmgr::sim {

void FakeBroker::to_broker(const std::shared_ptr<Connection>& connection, Callback arrival) {
    Duration& time = connection->last_arrival_at_broker;
    time = std::max(time, connection->worker->next_arrival());
    world_->timers.at(time, [this, connection, arrive = std::move(arrival)] {
        connection->last_heard = world_->timers.steady();
        if (connections_.contains(connection->id)) arrive();
    });
}

void FakeBroker::to_worker(const std::shared_ptr<Connection>& connection, Callback arrival) {
    Duration& time = connection->last_arrival_at_worker;
    time = std::max(time, connection->worker->next_arrival());
    world_->timers.at(time, [connection, arrive = std::move(arrival)] {
        if (connection->worker->connection() == connection) arrive();
    });
}

std::shared_ptr<Connection> FakeBroker::connection_of(NodeId node) const {
    for (const auto& [id, connection] : connections_) {
        if (connection->node == node && node != 0) return connection;
    }
    return nullptr;
}

std::shared_ptr<Connection> FakeBroker::connect(FakeWorker& worker,
                                                const std::optional<Join>& join) {
    if (join ? !is_ready_ || !world_->host.address : !is_running() || connection_of(local_node))
        return nullptr;
    auto connection = std::make_shared<Connection>(&worker, ++last_id_, join ? 0 : local_node);
    connections_[connection->id] = connection;
    if (join) {
        to_broker(connection, [this, request = control::JoinRequest{connection->id, *join}] {
            receive(request);
        });
    }
    return connection;
}

void FakeBroker::send(const std::shared_ptr<Connection>& connection, WorkerReport report) {
    to_broker(connection, [this, connection, sent = std::move(report)] {
        control::validate_report(connection->node, sent);
        is_ready_ = is_ready_ || std::holds_alternative<WorkerHello>(sent);
        receive(control::FromWorker{connection->node, sent});
    });
}

void FakeBroker::hang_up(const std::shared_ptr<Connection>& connection) {
    to_broker(connection, [this, connection] { lose(connection); });
}

void FakeBroker::accept_join(const control::AcceptJoin& join) {
    const auto found = connections_.find(join.connection);
    if (found == connections_.end()) {
        receive(control::WorkerGone{join.node, "the connection was closed"});
        return;
    }
    const auto connection = found->second;
    require(!connection_of(join.node), "a node has one connection", connection->worker->name());
    connection->node = join.node;
    connection->last_heard = world_->timers.steady();
    to_worker(connection, [connection, join] { connection->worker->take_welcome(join.welcome); });
    close_if_silent(connection, join.welcome.patience());
}

void FakeBroker::close_if_silent(const std::shared_ptr<Connection>& connection, Duration patience) {
    if (!connections_.contains(connection->id)) return;
    const Duration deadline = connection->last_heard + patience;
    if (deadline <= world_->timers.steady()) {
        lose(connection);
        return;
    }
    world_->timers.at(deadline, [=, this] { close_if_silent(connection, patience); });
}

void FakeBroker::lose(const std::shared_ptr<Connection>& connection) {
    if (connection->node != 0) receive(control::WorkerGone{connection->node, "it is gone"});
    close(connection, {});
}

void FakeBroker::close(const std::shared_ptr<Connection>& connection,
                       const std::optional<Error>& error) {
    connections_.erase(connection->id);
    to_worker(connection, [connection, error] { connection->worker->lose_connection(error); });
    if (connection->node == 0 || connection->node == local_node) return;
    for (const auto& [id, client] : std::map{clients_}) {
        if (client->login().machine == connection->worker) close_client(id);
    }
}

}  // namespace rmgr::sim
