// A machine with its worker and its executors. It follows cmd/node/worker: processes and their
// results outlive the worker, and only the worker knows the prefetched launches.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/messages/worker_protocol.hpp"
#include "tests/sim/control/fake_process.hpp"

namespace rmgr::sim {

struct Connection;

class FakeWorker {
public:
    FakeWorker(World& world, Machine machine, std::optional<Join> join);

    // fake_worker.cpp has the connection and the faults.
    // A remote worker needs a token, and the key of the broker that made it.
    void start(const std::string& token = {}, const std::string& broker_key = {});
    void restart();
    void reboot(Duration downtime);
    void switch_off();
    void partition(Duration length);
    void set_in_use(bool in_use);
    // A pilot does this at the end of its life.
    void start_draining();
    void take_welcome(const Welcome& welcome);
    void lose_connection(const std::optional<Error>& refusal);
    void send(WorkerReport report);
    // Returns when a message arrives that is sent to or from this machine now.
    Duration next_arrival();

    // fake_attempts.cpp has the orders and the results.
    void take_orders(std::span<const WorkerOrder> orders);
    void report_result(const FakeProcess& process);

    [[nodiscard]] const std::string& name() const { return machine_.name; }
    [[nodiscard]] const Machine& machine() const { return machine_; }
    [[nodiscard]] const std::string& user() const { return join_.value().introduction.user; }
    [[nodiscard]] bool is_local() const { return !join_; }
    [[nodiscard]] bool is_pilot() const { return join_ && join_->introduction.life; }
    // This is false before the start, and after the broker has refused the worker for good.
    [[nodiscard]] bool is_started() const { return is_started_; }
    [[nodiscard]] bool is_off() const { return is_off_; }
    [[nodiscard]] bool is_online() const { return has_said_hello_; }
    [[nodiscard]] bool is_partitioned() const;
    [[nodiscard]] bool pauses_jobs() const { return presence_.pauses; }
    [[nodiscard]] NodeId node() const { return node_; }
    [[nodiscard]] std::int64_t epoch() const { return epoch_; }
    [[nodiscard]] Duration lease_end() const { return lease_end_; }
    [[nodiscard]] const std::shared_ptr<Connection>& connection() const { return connection_; }
    [[nodiscard]] const auto& processes() const { return processes_; }

private:
    void connect_after(Duration delay);
    void connect();
    void say_hello();
    void ping(const std::shared_ptr<Connection>& connection);
    void take_pong(const Pong& pong);
    void update_presence();

    void take_order(const WorkerOrder& order);
    void take_launch(const LaunchOrder& order);
    void launch(const Launch& launch);
    void return_prefetched();
    void restart_prefetch_timer();
    void read_gpus();
    void check_load() const;

    World* world_;
    Machine machine_;
    std::optional<Join> join_;
    std::string broker_key_;
    Duration created_;
    Duration latency_;
    Duration partition_end_{};
    Duration boot_end_{};
    std::int64_t epoch_ = 0;
    bool is_started_ = false;
    bool is_off_ = false;
    bool is_connecting_ = false;
    bool is_draining_ = false;

    std::shared_ptr<Connection> connection_;
    NodeId node_ = 0;
    Welcome welcome_;
    bool has_said_hello_ = false;
    Duration last_heard_{};
    Duration lease_end_{};

    bool has_offer_rules_ = false;
    bool is_in_use_ = false;
    AvailabilityReport presence_;

    std::map<AttemptKey, std::shared_ptr<FakeProcess>> processes_;
    std::deque<Launch> prefetched_;
    Duration prefetch_deadline_{};
};

}  // namespace rmgr::sim
