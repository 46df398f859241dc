// A worker's connection to the broker, and what can happen to its machine.
#include "tests/sim/control/fake_worker.hpp"

#include <algorithm>
#include <utility>

#include "core/base/version.hpp"
#include "tests/sim/control/world.hpp"

namespace rmgr::sim {

FakeWorker::FakeWorker(World& world, Machine machine, std::optional<Join> join)
    : world_(&world),
      machine_(std::move(machine)),
      join_(std::move(join)),
      created_(world.timers.steady()),
      latency_(join_ ? world.delay(20ms) : 200us),
      has_offer_rules_(join_ && join_->introduction.settings.offer.any()) {}

void FakeWorker::start(const std::string& token, const std::string& broker_key) {
    if (join_) join_->token = token;
    broker_key_ = broker_key;
    is_started_ = true;
    connect_after({});
}

void FakeWorker::connect_after(Duration delay) {
    if (std::exchange(is_connecting_, true)) return;
    world_->timers.after(delay, [this] {
        is_connecting_ = false;
        connect();
    });
}

void FakeWorker::connect() {
    if (connection_ || !is_started_ || is_off_) return;
    if (join_) join_->introduction.age = world_->timers.steady() - created_;
    if (!is_partitioned() && world_->timers.steady() >= boot_end_)
        connection_ = world_->broker.connect(*this, join_);
    if (!connection_) {
        connect_after(world_->delay(join_ ? 2s : 200ms));
    } else if (join_) {
        require(broker_key_ == world_->host.key, "the pool keeps its key", name());
    } else {
        say_hello();
    }
}

void FakeWorker::take_welcome(const Welcome& welcome) {
    welcome_ = welcome;
    last_heard_ = world_->timers.steady();
    ping(connection_);
    say_hello();
}

void FakeWorker::say_hello() {
    node_ = connection_->node;
    has_said_hello_ = true;
    WorkerHello hello{protocol_version, 100, machine_, std::to_string(epoch_)};
    for (const auto& [key, process] : processes_) hello.attempts.push_back(key);
    const bool finds_gpus_late = !machine_.topology.gpus.empty() && world_->dice.one_in(4);
    if (finds_gpus_late) hello.machine.topology.gpus.clear();
    send(hello);
    for (const auto& [key, process] : processes_) {
        if (process->report()) send(*process->report());
    }
    if (finds_gpus_late) send(GpusFound{machine_});
    if (is_draining_) start_draining();
}

void FakeWorker::ping(const std::shared_ptr<Connection>& connection) {
    if (connection_ != connection) return;
    const Now now = world_->timers.now();
    if (now.steady - last_heard_ > welcome_.patience()) {
        restart();
        return;
    }
    const auto load = static_cast<double>(world_->dice.pick(0, 2));
    world_->broker.send(connection, Ping{now.steady, now.wall, 2 * latency_, load});
    world_->timers.after(welcome_.beat(), [this, connection] { ping(connection); });
}

void FakeWorker::take_pong(const Pong& pong) {
    lease_end_ = pong.sent + welcome_.lease;
}

void FakeWorker::send(WorkerReport report) {
    if (has_said_hello_) world_->broker.send(connection_, std::move(report));
}

Duration FakeWorker::next_arrival() {
    return std::max(world_->timers.steady(), partition_end_) + world_->delay(latency_);
}

void FakeWorker::lose_connection(const std::optional<Error>& refusal) {
    connection_.reset();
    has_said_hello_ = false;
    prefetched_.clear();
    if (refusal &&
        (refusal->kind() == ErrorKind::refused || refusal->kind() == ErrorKind::not_found))
        is_started_ = false;
    connect_after(world_->delay(join_ ? 2s : 200ms));
}

void FakeWorker::restart() {
    world_->trace.note(name() + " hangs up");
    if (connection_) world_->broker.hang_up(connection_);
    lose_connection({});
}

// The broker notices the reboot of a remote machine only when it stays silent.
void FakeWorker::reboot(Duration downtime) {
    world_->trace.note(name() + " goes down");
    if (connection_ && (is_local() || connection_->node == 0)) world_->broker.hang_up(connection_);
    lose_connection({});
    ++epoch_;
    boot_end_ = world_->timers.steady() + downtime;
    std::erase_if(processes_, [&](const auto& entry) {
        entry.second->lose_power();
        // The journal's last lines may not have reached the disk.
        return !entry.second->report() || world_->dice.one_in(2);
    });
}

void FakeWorker::switch_off() {
    if (std::exchange(is_off_, true)) return;
    reboot({});
    processes_.clear();
}

void FakeWorker::partition(Duration length) {
    world_->trace.note(fmt::format("{} is cut off for {}", name(), format_duration(length)));
    partition_end_ = std::max(partition_end_, world_->timers.steady() + length);
}

bool FakeWorker::is_partitioned() const {
    return world_->timers.steady() < partition_end_;
}

void FakeWorker::set_in_use(bool in_use) {
    if (std::exchange(is_in_use_, in_use) != in_use && has_offer_rules_) update_presence();
}

void FakeWorker::update_presence() {
    presence_ = is_in_use_ && has_offer_rules_ ? AvailabilityReport{"is in use", true}
                                               : AvailabilityReport{};
    if (presence_.absence) return_prefetched();
    send(presence_);
    for (const auto& [key, process] : processes_) process->follow_desired_state();
}

void FakeWorker::start_draining() {
    is_draining_ = true;
    send(AvailabilityReport{"is leaving"});
    return_prefetched();
}

}  // namespace rmgr::sim
