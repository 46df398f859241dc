#include "tests/sim/control/step_check.hpp"

#include <algorithm>

#include "tests/sim/control/state_check.hpp"

namespace rmgr::sim {
namespace {

// These requests are answered from what an earlier batch has stored, or store nothing.
bool may_succeed_without_commit(const message::Request& request) {
    if (const auto* prune = std::get_if<message::Prune>(&request)) return prune->dry_run;
    return std::holds_alternative<message::Submit>(request) ||
           std::holds_alternative<message::SubmitMany>(request);
}

}  // namespace

StepCheck::StepCheck(World& world, std::span<const control::Input> inputs)
    : world_(&world),
      batches_(world.disk.batches()),
      transitions_(world.disk.transitions().size()),
      last_event_(world.disk.store().last_event()) {
    world.ledger.note_step(!inputs.empty());
    for (const control::Input& input : inputs) note_input(input);
    if (world.disk.faults.may_fail() && !changes_without_batch_ && !world.is_stop_unapplied)
        visible_state_ = visible_state(world.broker.control(), world.timers.latest_wall()) +
                         world.host.address.value_or("");
}

void StepCheck::note_input(const control::Input& input) {
    world_->coverage->note(input);
    if (const auto* request = std::get_if<control::ClientRequest>(&input);
        request != nullptr && message::changes_state(request->request))
        writes_.push_back(request->caller);
    if (const auto* gone = std::get_if<control::WorkerGone>(&input))
        changes_without_batch_ |= gone->node == local_node;
    world_->is_stop_unapplied |= std::holds_alternative<control::ChildrenStopped>(input);
    const auto* from = std::get_if<control::FromWorker>(&input);
    if (from == nullptr) return;
    world_->coverage->note(from->report);
    if (const auto* hello = std::get_if<WorkerHello>(&from->report)) {
        world_->ledger.note_hello(from->node, *hello);
        changes_without_batch_ |= from->node == local_node;
    }
}

void StepCheck::verify(const control::Output& output) const {
    World& world = *world_;
    world.ledger.note_commits();
    check_log(output);
    require(!world.disk.store().database().in_transaction(), "a step leaves no transaction open");
    if (world.disk.batches() == batches_) {
        check_failed_batch(output);
    } else {
        note_stored_writes();
        world.is_stop_unapplied = false;
    }
    check_orders(output);
    if (output.ran_batch)
        check_state(world, std::span{world.disk.transitions()}.subspan(transitions_));

    Query events = world.disk.committed().database().query(
        "SELECT event FROM events WHERE sequence > ?", last_event_);
    for (EventKind kind{}; events.next(kind);) world.coverage->note(kind);
}

void StepCheck::check_log(const control::Output& output) const {
    std::vector<std::string> lines = output.log;
    for (const control::ToClient& sent : output.replies) {
        if (const auto* failure = std::get_if<message::Failure>(&sent.reply))
            lines.push_back(failure->message);
    }
    for (const std::string& line : lines) {
        require(world_->expects_internal_errors || line.find("internal error") == std::string::npos,
                "there is no internal error", line);
        require(line.find("damaged") == std::string::npos, "the database is sound", line);
    }
    world_->log.insert(world_->log.end(), output.log.begin(), output.log.end());
}

void StepCheck::note_stored_writes() const {
    const auto& clients = world_->broker.clients();
    for (const control::Caller& caller : writes_) {
        if (clients.contains(caller.client))
            clients.at(caller.client)->calls_.at(caller.ref).commit = world_->disk.commits();
    }
}

void StepCheck::check_failed_batch(const control::Output& output) const {
    const auto& clients = world_->broker.clients();
    for (const control::Caller& caller : writes_) {
        for (const auto& [client, ref, reply] : output.replies) {
            if (client != caller.client || ref != caller.ref || !clients.contains(client)) continue;
            require(std::holds_alternative<message::Failure>(reply) ||
                        may_succeed_without_commit(clients.at(client)->calls_.at(ref).request),
                    "a failed commit acknowledges nothing", name_of_alternative(reply));
        }
    }
    for (const auto& [node, order] : output.orders) {
        require(!std::holds_alternative<LaunchOrder>(order) &&
                    !std::holds_alternative<ResultStored>(order),
                "a failed commit sends no order", name_of_alternative(order));
    }
    for (const control::Action& action : output.actions) {
        const auto* disconnect = std::get_if<control::DisconnectWorker>(&action);
        require(!std::holds_alternative<control::AcceptJoin>(action) &&
                    (disconnect == nullptr || !disconnect->error),
                "a failed commit changes no member of the pool");
    }
    if (!visible_state_) return;
    const std::string after =
        visible_state(world_->broker.control(), world_->timers.latest_wall()) +
        world_->host.address.value_or("");
    require(after == *visible_state_, "a failed commit changes nothing that users can see",
            fmt::format("\n{}\n{}", *visible_state_, after));
}

void StepCheck::check_orders(const control::Output& output) const {
    const ClusterState& cluster = world_->broker.cluster();
    for (const auto& [node, order] : output.orders) {
        if (const auto* stored = std::get_if<ResultStored>(&order))
            require(!cluster.is_on(stored->key, node), "only a stored result is forgotten",
                    stored->key);
        const auto* launch = std::get_if<LaunchOrder>(&order);
        if (launch == nullptr || is_system_task(launch->launch.key)) continue;
        require(cluster.is_on(launch->launch.key, node), "only a stored attempt is launched",
                launch->launch.key);
    }
}

}  // namespace rmgr::sim
