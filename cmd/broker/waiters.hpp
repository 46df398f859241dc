// Requests that are answered when something happens: `wait`, following events, and `inspect`.
#pragma once

#include <list>
#include <map>
#include <unordered_set>
#include <vector>

#include "cmd/broker/books.hpp"
#include "cmd/broker/clients.hpp"
#include "cmd/broker/local_worker.hpp"

namespace rmgr {

class Waiters {
public:
    Waiters(Loop& loop, Books& books, Clients& clients, LocalWorker& worker);

    void wait(Caller caller, const message::Wait& request);
    void events(Caller caller, message::Events request);
    void inspect(Caller caller, const message::Inspect& request);

    void notify(const Batch& batch);
    void answer_inspection(JobId job, const std::optional<Progress>& progress);
    void forget(ClientId client);

private:
    struct JobWaiter {
        Caller caller;
        std::unordered_set<JobId> remaining;
    };
    struct Follower {
        Caller caller;
        message::Events request;
    };

    // True once nothing remains.
    bool tell(JobWaiter& waiter, const std::vector<Ending>& endings);

    Books* books_;
    Clients* clients_;
    LocalWorker* worker_;
    std::list<JobWaiter> job_waiters_;
    std::vector<Follower> followers_;
    std::multimap<JobId, Caller> inspectors_;
    Timer inspection_deadline_;
};

}  // namespace rmgr
