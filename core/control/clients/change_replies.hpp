// Delays the reply to a change until the workers have given back their prefetched tasks. Otherwise
// a task could still start after `rmgr hold` has said that it is held.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "core/control/jobs/job_changes.hpp"

namespace rmgr::control {

// No reply and no stop waits longer than this for a worker.
constexpr Duration recall_timeout = std::chrono::seconds{2};

class ChangeReplies {
public:
    ChangeReplies(State& state, const JobChanges& changes) : state_(&state), changes_(&changes) {}

    void add(const Caller& caller, message::Changed reply) {
        state_->after_commit([this, caller, delayed = std::move(reply)] {
            replies_.emplace_back(caller, delayed);
            if (!deadline_) deadline_ = state_->now().steady + recall_timeout;
        });
    }

    void send_due() {
        if (!deadline_ || (state_->cluster().is_recalling() && state_->now().steady < *deadline_))
            return;
        deadline_.reset();
        for (auto& [caller, reply] : std::exchange(replies_, {})) {
            changes_->add_unfinished_changes(reply);
            state_->reply(caller, std::move(reply));
        }
    }

    [[nodiscard]] std::optional<Duration> next_deadline() const { return deadline_; }

private:
    State* state_;
    const JobChanges* changes_;
    std::vector<std::pair<Caller, message::Changed>> replies_;
    std::optional<Duration> deadline_;
};

}  // namespace rmgr::control
