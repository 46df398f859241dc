// Requests that are answered when something happens: `wait`, following events, and `inspect`.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "core/control/clients/wait_progress.hpp"
#include "core/control/context/state.hpp"
#include "core/why/deadlock.hpp"

namespace rmgr::control {

class Waiters {
public:
    explicit Waiters(State& state) : state_(&state) {}

    void wait(const Caller& caller, const message::Wait& request);
    void events(const Caller& caller, message::Events request);
    void inspect(const Caller& caller, const message::Inspect& request);

    Waits waits_in_jobs();
    void fail(const Deadlock& deadlock);

    void notify(const BatchSummary& batch);
    void answer_inspection(const AttemptKey& key, const std::optional<Progress>& progress);
    void client_gone(ClientId client);
    void cancel_wait(const Caller& caller);
    void handle_deadlines();
    [[nodiscard]] std::optional<Duration> next_deadline() const {
        return sooner(inspection_deadline_, news_due_);
    }

private:
    // These are the jobs that the waiter's own job has submitted.
    struct Children {
        JobId last_before_wait = 0;
        JobId last_examined = 0;
        RangeSet unfinished;
    };
    struct JobWaiter {
        Caller caller;
        WaitProgress progress;
        std::optional<AttemptKey> own_attempt;
        std::optional<Children> children;

        [[nodiscard]] const RangeSet& awaited() const {
            return children ? children->unfinished : progress.remaining();
        }
    };
    struct EventFollower {
        Caller caller;
        message::Events request;
        // An empty set means all jobs. `request.ids` names only the jobs that have new events.
        RangeSet jobs;
    };

    [[nodiscard]] std::optional<AttemptKey> attempt_of(const message::Wait& request) const;
    void drop_waits(const std::function<bool(const JobWaiter&)>& ends);
    void enforce_request_limit(ClientId client);
    // Returns false if there is nothing to tell yet.
    bool answer(EventFollower& follower);

    State* state_;
    std::list<JobWaiter> job_waiters_;
    std::vector<EventFollower> followers_;
    std::multimap<AttemptKey, Caller> inspectors_;
    std::optional<Duration> inspection_deadline_;
    std::optional<Duration> news_due_;
};

}  // namespace rmgr::control
