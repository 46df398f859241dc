// Requests that are answered when something happens: `wait`, following events, and `inspect`.
#pragma once

#include <list>
#include <map>
#include <vector>

#include "cmd/broker/books/books.hpp"
#include "cmd/broker/clients/clients.hpp"
#include "cmd/broker/clients/tally.hpp"
#include "cmd/broker/nodes/workers.hpp"

namespace rmgr {

class Waiters {
public:
    Waiters(Loop& loop, Books& books, Clients& clients, Workers& workers);

    void wait(const Caller& caller, const message::Wait& request);
    void events(const Caller& caller, message::Events request);
    void inspect(const Caller& caller, const message::Inspect& request);

    void notify(const Batch& batch);
    void answer_inspection(const AttemptKey& key, const std::optional<Progress>& progress);
    void forget(ClientId client);
    void give_up_wait(const Caller& caller);

private:
    struct JobWaiter {
        Caller caller;
        Tally tally;
    };
    struct Follower {
        Caller caller;
        message::Events request;
        RangeSet jobs;  // none: all. The request names only those that are worth a look
    };

    void make_room_for(ClientId client);
    void push_news();
    // False if there is nothing to tell yet.
    bool answer(Follower& follower);

    Books* books_;
    Clients* clients_;
    Workers* workers_;
    std::list<JobWaiter> job_waiters_;
    std::vector<Follower> followers_;
    std::multimap<AttemptKey, Caller> inspectors_;
    Timer inspection_deadline_;
    Timer news_due_;
};

}  // namespace rmgr
