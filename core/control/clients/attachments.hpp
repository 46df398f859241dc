// Ties each job of `rmgr run` to its client, and relays the streams between them.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "core/control/context/state.hpp"

namespace rmgr::control {

class Attachments {
public:
    explicit Attachments(State& state);

    void attach(JobId job, const Caller& caller);
    void reattach(const Caller& caller, const message::Attach& request);
    void client_gone(ClientId client);
    void client_exited(JobId job);
    // Tells the client that its job has ended.
    void finish(JobId job);
    // Cancels the jobs whose client has gone. This is part of a batch.
    void cancel_abandoned();

    // After a restart, a waiting job may have a client whose process cannot be watched, and which
    // may have died. No job should start until that is known.
    [[nodiscard]] bool awaits_clients() const;
    // A client may be about to reconnect to hear that its job has ended, so the broker should not
    // stop yet.
    [[nodiscard]] bool has_unreported_endings() const;
    void handle_deadlines();
    [[nodiscard]] std::optional<Duration> next_deadline() const { return reattach_deadline_; }

    template <class Message>
    void relay_from_client(ClientId client, Message message) {
        const AttemptKey key = message.key;
        const auto entry = attached_.find(key.job);
        if (entry != attached_.end() && entry->second.client == client)
            state_->order_for(key, std::move(message));
    }
    template <class Message>
    void relay_from_worker(NodeId node, Message message) {
        const auto entry = attached_.find(message.key.job);
        if (entry != attached_.end() && runs_command_of(state_->cluster(), node, message.key))
            state_->reply(entry->second, std::move(message));
    }
    // Makes both ends send their unacknowledged bytes again, because the path between them is new.
    void rewind(JobId job);
    void rewind_all();

private:
    State* state_;
    std::map<JobId, Caller> attached_;
    std::map<JobId, ProcessStatus> expected_;  // These are the clients of an earlier broker.
    std::set<JobId> abandoned_;
    std::optional<Duration> reattach_deadline_;
};

}  // namespace rmgr::control
