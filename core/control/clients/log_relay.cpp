#include "core/control/clients/log_relay.hpp"

#include <algorithm>

namespace rmgr::control {

void LogRelay::relay_from_worker(NodeId node, StreamData data) {
    std::string payload = std::exchange(data.payload, {});
    if (data.offset < 0 || data.offset > largest_size) return;
    const std::int64_t end = data.offset + std::ssize(payload);
    // The log of a lost attempt must not mix with that of the next attempt, so it is dropped.
    if (!runs_command_of(state_->cluster(), node, data.key)) {
        state_->order(node, StreamAck{data.key, data.channel, end});
        return;
    }
    if (!has_relayed(data.key)) logs_.emplace(data.key, Logs{launches_->log_target_of(data.key)});
    Logs& logs = logs_.at(data.key);
    const LaunchBuilder::LogTarget& target = logs.target;
    const bool is_output = data.channel == Channel::log;
    const std::optional<std::string>& path = is_output ? target.paths.output : target.paths.error;
    if (!path) return;
    Offsets& offsets = logs.of(data.channel);
    offsets.received = end;
    const Caller* agent = router_->find(logs.agent());
    if (agent == nullptr) {
        state_->request_batch();
        return;
    }
    // It is not known what an earlier broker has sent to a transfer agent.
    const bool is_fresh = offsets.relayed > 0 && offsets.relayed == data.offset;
    const bool is_default_log = is_output && target.is_default_log;
    offsets.relayed = std::max(offsets.relayed, end);
    state_->reply(*agent, message::LogData{data, *path, target.continues && !is_default_log,
                                           target.umask, is_fresh, is_default_log, target.limit,
                                           is_output ? target.earlier.output : target.earlier.error,
                                           std::move(payload)});
}

void LogRelay::relay_from_agent(ClientId client, const message::LogWritten& written) {
    const StreamAck& ack = written.ack;
    const auto logs = logs_.find(ack.key);
    const Caller* agent = logs != logs_.end() ? router_->find(logs->second.agent()) : nullptr;
    if (agent == nullptr || agent->client != client) return;
    Offsets& offsets = logs->second.of(ack.channel);
    if (ack.offset >= offsets.received) offsets.received = 0;
    state_->order_for(ack.key, ack);
    if (!written.problem) return;
    // Anybody can read why a job of a shared instance was cancelled.
    unwritable_.edit(ack.key) = state_->is_shared()
                                    ? "its log cannot be written on the machine that it came from"
                                    : *written.problem;
    state_->request_batch();
}

void LogRelay::rewind(const Endpoint& agent) {
    for (const auto& [key, logs] : logs_) {
        if (logs.agent() == agent) state_->order_for(key, StreamRewind{key});
    }
}

void LogRelay::cancel_unwritable() {
    const ClusterState& cluster = state_->cluster();
    unwritable_.erase_if([&](const AttemptKey& key, const std::string& why) {
        if (cluster.attempts().contains(key))
            state_->engine().cancel({key.job, RangeSet{cluster.position_of(key)}}, why);
        return true;
    });
}

void LogRelay::forget_ended() {
    const auto& open = state_->cluster().attempts();
    std::erase_if(logs_, [&](const auto& entry) { return !open.contains(entry.first); });
}

std::set<UserOnNode> LogRelay::wanted_transfer_agents() const {
    std::set<UserOnNode> wanted;
    for (const auto& [key, logs] : logs_) {
        if (logs.output.received + logs.error.received > 0 &&
            router_->find(logs.agent()) == nullptr)
            wanted.emplace(logs.target.origin, logs.target.user);
    }
    return wanted;
}

}  // namespace rmgr::control
