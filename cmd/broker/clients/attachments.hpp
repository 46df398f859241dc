// Ties each job of `run` to its client, and relays their streams.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "cmd/broker/books/books.hpp"
#include "cmd/broker/clients/clients.hpp"
#include "cmd/broker/nodes/workers.hpp"
#include "core/messages/submitting.hpp"

namespace rmgr {

class Attachments {
public:
    // `wake` is called when `cancel_abandoned` or a question below may have something new.
    Attachments(Loop& loop, Books& books, Clients& clients, Workers& workers, Callback wake);

    void attach(JobId job, const Caller& caller);
    void reattach(const Caller& caller, const message::Attach& request);
    void detach(ClientId client);
    void cancel_abandoned();
    // After a restart: a waiting job has a `run` that we cannot see and that may have died
    // meanwhile, so nothing should start yet.
    [[nodiscard]] bool awaits_clients() const;
    // A `run` may be on its way to hear that its job has ended, so we should not stop yet.
    [[nodiscard]] bool owes_endings() const;

    // Both are false if the frame is no part of a stream.
    void relay_from_client(ClientId client, const message::Request& request);
    bool relay_from_worker(NodeId node, const Frame& frame);

    // The path to the job's executor, or to all, has become whole.
    void rewind(JobId job);
    void rewind_all();
    void finish(JobId job);

private:
    // The client of an earlier broker. If we cannot watch its process, it must come back soon.
    struct Expected {
        UniqueFd process;
        std::optional<FdWatcher> watcher;
    };

    void expect(Loop& loop, JobId job);
    void give_up_on_unseen();

    Books* books_;
    Clients* clients_;
    Workers* workers_;
    Callback wake_;
    std::map<JobId, Caller> attached_;
    std::map<JobId, Expected> expected_;
    std::set<JobId> abandoned_;
    Timer patience_;
};

}  // namespace rmgr
