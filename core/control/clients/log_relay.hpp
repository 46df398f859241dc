// Relays the logs that a job's node cannot write to a transfer agent on the machine that the job
// was submitted from. The worker keeps what is not acknowledged, so the relay keeps no bytes.
#pragma once

#include <map>
#include <set>
#include <string>

#include "core/control/clients/stream_router.hpp"

namespace rmgr::control {

class LogRelay {
public:
    LogRelay(State& state, LaunchBuilder& launches, const StreamRouter& router)
        : state_(&state), launches_(&launches), router_(&router) {}

    void relay_from_worker(NodeId node, StreamData data);
    void relay_from_agent(ClientId client, const message::LogWritten& written);
    // Makes the workers send their unacknowledged bytes again, for an agent that is new.
    void rewind(const Endpoint& agent);
    [[nodiscard]] bool has_relayed(const AttemptKey& key) const { return logs_.contains(key); }

    // Cancels the attempts whose log cannot be written, because such a job would not have started
    // on the machine that it was submitted from. This is part of a batch.
    void cancel_unwritable();
    void forget_ended();
    [[nodiscard]] std::set<UserOnNode> wanted_transfer_agents() const;

private:
    struct Offsets {
        std::int64_t received = 0;  // This is 0 once the agent has acknowledged everything.
        std::int64_t relayed = 0;
    };
    struct Logs {
        LaunchBuilder::LogTarget target;
        Offsets output;
        Offsets error;

        Offsets& of(Channel channel) { return channel == Channel::log ? output : error; }
        [[nodiscard]] Endpoint agent() const { return {target.origin, target.user}; }
    };

    State* state_;
    LaunchBuilder* launches_;
    const StreamRouter* router_;
    std::map<AttemptKey, Logs> logs_;
    UndoableMap<AttemptKey, std::string> unwritable_{state_->undo_log()};
};

}  // namespace rmgr::control
