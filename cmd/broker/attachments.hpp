// Ties each job of `run` to its client, and relays their streams.
#pragma once

#include <map>
#include <set>

#include "cmd/broker/books.hpp"
#include "cmd/broker/clients.hpp"
#include "cmd/broker/local_worker.hpp"

namespace rmgr {

class Attachments {
public:
    // `wake` is called when `cancel_abandoned` or `awaits_clients` may have something new.
    Attachments(Loop& loop, Books& books, Clients& clients, LocalWorker& worker, Callback wake);

    void attach(JobId job, Caller caller);
    void detach(ClientId client);
    void cancel_abandoned();
    // After a restart: a waiting job's `run` may have died meanwhile, so nothing should start yet.
    [[nodiscard]] bool awaits_clients() const;

    // Both are false if the frame is no part of a stream.
    bool relay_from_client(ClientId client, const Frame& frame);
    bool relay_from_worker(const Frame& frame);

    // The path to the job's executor, or to all, has become whole.
    void rewind(JobId job);
    void rewind_all();
    void finish(JobId job);

private:
    Books* books_;
    Clients* clients_;
    LocalWorker* worker_;
    Callback wake_;
    std::map<JobId, Caller> attached_;
    std::set<JobId> expected_;
    std::set<JobId> abandoned_;
    Timer patience_;
};

}  // namespace rmgr
