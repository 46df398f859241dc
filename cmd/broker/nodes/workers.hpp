// The way to any node's worker.
#pragma once

#include "cmd/api/messages/worker.hpp"
#include "cmd/broker/nodes/local_worker.hpp"
#include "cmd/broker/nodes/remote_workers.hpp"
#include "core/state/ledger.hpp"

namespace rmgr {

class Workers {
public:
    Workers(LocalWorker& local, RemoteWorkers& remote) : local_(&local), remote_(&remote) {}

    // Only queues; `flush` writes. Dropped while that worker is away.
    template <class Message>
    void send(NodeId node, const Message& message, std::string_view payload = {}) {
        if (Link* link = node == local_node ? local_->link() : remote_->link(node))
            link->send(message, 0, payload);
    }
    // To the node that runs the command of the attempt that it names.
    template <class Message>
    void send_about(const Ledger& ledger, const Message& message, std::string_view payload = {}) {
        const auto found = ledger.attempts().find(message.key);
        if (found != ledger.attempts().end())
            send(found->second.allocation.front().node, message, payload);
    }
    void flush() {
        local_->flush();
        remote_->flush();
    }

private:
    LocalWorker* local_;
    RemoteWorkers* remote_;
};

inline bool runs_command_of(const Ledger& ledger, NodeId node, const AttemptKey& key) {
    const auto found = ledger.attempts().find(key);
    return found != ledger.attempts().end() && found->second.allocation.front().node == node;
}

}  // namespace rmgr
