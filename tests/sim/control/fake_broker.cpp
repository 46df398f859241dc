// The broker's life, its steps and its clients.
#include "tests/sim/control/fake_broker.hpp"

#include <utility>

#include "core/base/overloaded.hpp"
#include "tests/sim/control/step_check.hpp"
#include "tests/sim/control/world.hpp"

namespace rmgr::sim {

void FakeBroker::start() {
    World& world = *world_;
    world.trace.note("the broker starts");
    world.disk.open();
    control::InstanceInfo instance{.state_folder = "/state",
                                   .log_folder = "/state/logs",
                                   .socket = "/state/socket",
                                   .host = "head",
                                   .user_id = accounts().at(world.instance_user()).id,
                                   .user = world.instance_user()};
    if (world.scenario.is_shared) instance.service = {instance.user};
    control_.emplace(control::Ports{&world.disk.store(), &world.disk.history(), &world.disk,
                                    &codec_, &world.host},
                     instance, world.host.load_config(), world.timers.now());
    world.ledger.note_commits();
    world.ledger.check_acknowledged_jobs();
    step_by(world.timers.steady());
    world.timers.after(5s, [this] { is_ready_ = is_running(); });
}

void FakeBroker::crash(Duration downtime) {
    World& world = *world_;
    world.trace.note("the broker ends");
    control_.reset();
    world.disk.close();
    world.host.address.reset();
    world.host.key.clear();
    world.host.watched_run_clients.clear();
    while (!connections_.empty()) close(std::shared_ptr{connections_.begin()->second}, {});
    while (!clients_.empty()) close_client(clients_.begin()->first);
    inputs_.clear();
    is_ready_ = crashes_while_sending_ = false;
    step_due_ = next_step_ = std::nullopt;
    next_date_ = next_erasure_ = std::nullopt;
    world.timers.after(downtime, [this] { start(); });
}

void FakeBroker::receive(control::Input input) {
    if (!is_running()) return;
    inputs_.push_back(std::move(input));
    // A busy broker finds several inputs at once.
    if (inputs_.size() == 1)
        step_by(world_->timers.steady() + world_->delay(world_->dice.one_in(5) ? 100ms : 1ms));
}

void FakeBroker::step_by(Duration time) {
    if (step_due_ && *step_due_ <= time) return;
    step_due_ = time;
    world_->timers.at(time, [this, time] {
        if (step_due_ == time) step();
    });
}

void FakeBroker::set_alarm() {
    if (next_step_) step_by(*next_step_);
    if (const auto date = sooner(next_date_, next_erasure_))
        step_by(world_->timers.now().steady_at(*date));
}

void FakeBroker::step() {
    World& world = *world_;
    const Now now = world.timers.now();
    step_due_.reset();
    ++steps_;
    if (next_erasure_ && *next_erasure_ <= now.wall) inputs_.emplace_back(control::CommitWanted{});
    std::vector<control::Input> inputs = std::exchange(inputs_, {});
    world.trace.note(inputs);

    const StepCheck check{world, inputs};
    control::Output output;
    try {
        output = control_.value().step(now, std::move(inputs));
    } catch (const Crash&) {
        crash(world.delay(1s));
        return;
    }
    world.trace.note(output);
    check.verify(output);

    if (output.ran_batch)
        next_erasure_ = control().has_disk_problem() ? std::nullopt : world.disk.finish_erasing();
    next_step_ = output.next_step;
    next_date_ = output.next_date;
    if (crashes_while_sending_ && !(output.orders.empty() && output.replies.empty())) {
        output.orders.resize(
            static_cast<std::size_t>(world.dice.pick(0, std::ssize(output.orders))));
        output.replies.clear();
        output.actions.clear();
        output.finished = false;
        deliver(output);
        crash(world.delay(1s));
        return;
    }
    deliver(output);
    if (!output.finished) {
        set_alarm();
        return;
    }
    for (const auto& [id, client] : std::map{clients_}) client->take_goodbye(control().goodbye());
    crash(world.delay(3s));
}

void FakeBroker::deliver(control::Output& output) {
    std::map<NodeId, std::vector<WorkerOrder>> orders;
    for (auto& [node, order] : output.orders) orders[node].push_back(std::move(order));
    for (auto& [node, list] : orders) {
        const auto connection = connection_of(node);
        if (!connection) continue;
        to_worker(connection, [worker = connection->worker, all = std::move(list)] {
            worker->take_orders(all);
        });
    }
    for (const auto& [id, ref, reply] : output.replies) {
        if (clients_.contains(id)) std::shared_ptr {
                clients_.at(id)
            } -> take_reply(ref, reply);
    }
    for (const control::Action& action : output.actions) carry_out(action);
}

void FakeBroker::carry_out(const control::Action& action) {
    using namespace control;
    world_->coverage->note(action);
    std::visit(Overloaded{
                   [&](const AcceptJoin& join) { accept_join(join); },
                   [&](const RefuseJoin& join) {
                       if (connections_.contains(join.connection))
                           close(std::shared_ptr{connections_.at(join.connection)}, join.error);
                   },
                   [&](const DisconnectWorker& request) {
                       if (const auto connection = connection_of(request.node))
                           close(connection, request.error);
                   },
                   [&](const StartRelay& relay) {
                       world_->timers.after(world_->delay(2s), [this, route = relay.route] {
                           receive(RouteClosed{route});
                       });
                   },
                   [](const StopRelay& /*relay*/) {},
                   [&](const ContinueProcess& /*process*/) { receive(ChildrenStopped{}); },
               },
               action);
}

std::optional<control::Caller> FakeBroker::connect(const std::shared_ptr<FakeClient>& client) {
    const auto& [name, machine] = client->login();
    const UserId uid = accounts().at(name).id;
    if (!is_ready_) return std::nullopt;
    control::Caller caller{++last_id_};
    if (machine->is_local()) {
        caller.user = std::make_shared<const control::User>(world_->host, uid, name);
    } else {
        const auto connection = connection_of(machine->node());
        if (!connection || connection != machine->connection() || machine->is_partitioned())
            return std::nullopt;
        caller.user = control().user_behind(connection->node, {.uid = uid, .user = name});
    }
    clients_[caller.client] = client;
    return caller;
}

void FakeBroker::disconnect(control::ClientId client) {
    if (clients_.erase(client) > 0) receive(control::ClientGone{client});
}

void FakeBroker::close_client(control::ClientId client) {
    const auto closed = clients_.at(client);
    disconnect(client);
    closed->lose_connection();
}

}  // namespace rmgr::sim
