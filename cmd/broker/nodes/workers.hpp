// The way to any node's worker.
#pragma once

#include "cmd/broker/nodes/local_worker.hpp"
#include "cmd/broker/nodes/remote_workers.hpp"
#include "core/messages/worker.hpp"
#include "core/state/cluster_state.hpp"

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
    void send_about(const ClusterState& cluster, const Message& message,
                    std::string_view payload = {}) {
        const auto found = cluster.attempts().find(message.key);
        if (found != cluster.attempts().end())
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

inline bool runs_command_of(const ClusterState& cluster, NodeId node, const AttemptKey& key) {
    const auto found = cluster.attempts().find(key);
    return found != cluster.attempts().end() && found->second.allocation.front().node == node;
}

}  // namespace rmgr
