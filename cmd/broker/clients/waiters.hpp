// Requests that are answered when something happens: `wait`, following events, and `inspect`.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <vector>

#include "cmd/broker/books/books.hpp"
#include "cmd/broker/clients/clients.hpp"
#include "cmd/broker/clients/tally.hpp"
#include "cmd/broker/nodes/workers.hpp"
#include "core/why/deadlock.hpp"

namespace rmgr {

class Waiters {
public:
    // `wake` is called when `waits_in_jobs` has changed outside a batch.
    Waiters(Loop& loop, Books& books, Clients& clients, Workers& workers, Callback wake);

    void wait(const Caller& caller, const message::Wait& request);
    void events(const Caller& caller, message::Events request);
    void inspect(const Caller& caller, const message::Inspect& request);

    Waits waits_in_jobs();
    void fail(const Deadlock& deadlock);

    void notify(const Batch& batch);
    void answer_inspection(const AttemptKey& key, const std::optional<Progress>& progress);
    void forget(ClientId client);
    void give_up_wait(const Caller& caller);

private:
    // The jobs that a waiter's own job has submitted.
    struct Children {
        JobId last_before_wait = 0;
        JobId last_looked_at = 0;
        RangeSet unfinished;
    };
    struct JobWaiter {
        Caller caller;
        Tally tally;
        std::optional<AttemptKey> inside;
        std::optional<Children> children;

        [[nodiscard]] const RangeSet& awaited() const {
            return children ? children->unfinished : tally.remaining();
        }
    };
    struct Follower {
        Caller caller;
        message::Events request;
        RangeSet jobs;  // none: all. The request names only those that are worth a look
    };

    [[nodiscard]] std::optional<AttemptKey> attempt_of(const message::Wait& request) const;
    void drop_waits(const std::function<bool(const JobWaiter&)>& ends);
    void make_room_for(ClientId client);
    void push_news();
    // False if there is nothing to tell yet.
    bool answer(Follower& follower);

    Books* books_;
    Clients* clients_;
    Workers* workers_;
    Callback wake_;
    std::list<JobWaiter> job_waiters_;
    std::vector<Follower> followers_;
    std::multimap<AttemptKey, Caller> inspectors_;
    Timer inspection_deadline_;
    Timer news_due_;
};

}  // namespace rmgr
