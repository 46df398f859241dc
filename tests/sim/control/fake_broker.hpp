// Runs the real control plane as cmd/broker does, with simulated connections instead of sockets.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "cmd/api/wire/documents.hpp"
#include "core/control/control_plane.hpp"
#include "tests/sim/control/timers.hpp"

namespace rmgr::sim {

struct World;
class FakeClient;
class FakeWorker;

// A worker's connection. It keeps the order of messages, and each end closes by itself.
struct Connection {
    FakeWorker* worker = nullptr;
    control::ConnectionId id = 0;
    NodeId node = 0;  // It is 0 until the worker has joined.
    Duration last_heard{};
    Duration last_arrival_at_broker{};
    Duration last_arrival_at_worker{};
};

class FakeBroker {
public:
    explicit FakeBroker(World& world) : world_(&world) {}

    void start();
    // Another broker starts after `downtime`.
    void crash(Duration downtime);
    void crash_while_sending() { crashes_while_sending_ = true; }
    void receive(control::Input input);
    // Sets the timer for the next step again, because the wall clock has moved.
    void set_alarm();

    [[nodiscard]] bool is_running() const { return control_.has_value(); }
    [[nodiscard]] bool is_idle() const { return is_running() && !next_step_ && !next_date_; }
    [[nodiscard]] const control::ControlPlane& control() const { return control_.value(); }
    [[nodiscard]] const ClusterState& cluster() const { return control().cluster(); }
    [[nodiscard]] std::int64_t steps() const { return steps_; }

    // Returns nothing if no broker can be reached from the client's machine.
    std::optional<control::Caller> connect(const std::shared_ptr<FakeClient>& client);
    void disconnect(control::ClientId client);
    [[nodiscard]] const auto& clients() const { return clients_; }

    // Returns null if no broker listens. The local worker sends no Join.
    std::shared_ptr<Connection> connect(FakeWorker& worker, const std::optional<Join>& join);
    void send(const std::shared_ptr<Connection>& connection, WorkerReport report);
    void hang_up(const std::shared_ptr<Connection>& connection);

private:
    // fake_broker.cpp
    void step_by(Duration time);
    void step();
    void deliver(control::Output& output);
    void carry_out(const control::Action& action);
    void close_client(control::ClientId client);

    // fake_connections.cpp
    void to_broker(const std::shared_ptr<Connection>& connection, Callback arrival);
    void to_worker(const std::shared_ptr<Connection>& connection, Callback arrival);
    [[nodiscard]] std::shared_ptr<Connection> connection_of(NodeId node) const;
    void accept_join(const control::AcceptJoin& join);
    void close_if_silent(const std::shared_ptr<Connection>& connection, Duration patience);
    void lose(const std::shared_ptr<Connection>& connection);
    void close(const std::shared_ptr<Connection>& connection, const std::optional<Error>& error);

    World* world_;
    JsonCodec codec_;
    std::optional<control::ControlPlane> control_;
    std::vector<control::Input> inputs_;
    std::map<control::ClientId, std::shared_ptr<FakeClient>> clients_;
    std::map<control::ConnectionId, std::shared_ptr<Connection>> connections_;
    std::int64_t last_id_ = 0;
    std::int64_t steps_ = 0;
    bool is_ready_ = false;
    bool crashes_while_sending_ = false;
    std::optional<Duration> step_due_;
    std::optional<Duration> next_step_;
    std::optional<WallTime> next_date_;
    std::optional<WallTime> next_erasure_;
};

}  // namespace rmgr::sim
