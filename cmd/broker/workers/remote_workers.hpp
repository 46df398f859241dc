// The listener for workers on other machines, and their connections.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cmd/broker/workers/worker_link.hpp"
#include "cmd/io/peer.hpp"
#include "cmd/io/tls.hpp"
#include "cmd/io/tunnels.hpp"
#include "core/control/context/output.hpp"

namespace rmgr {

class RemoteWorkers {
public:
    // Takes the socket of a client that a worker passes on.
    using TunnelHandler = std::function<void(NodeId, const TunnelOpen&, UniqueFd)>;

    RemoteWorkers(Loop& loop, control::Inbox inbox, TunnelHandler on_tunnel);

    // These two are as in control::Host. No connection is accepted before `open`.
    std::optional<std::string> listen(const std::optional<std::string>& address,
                                      const std::optional<std::string>& last_port,
                                      const std::function<std::string()>& private_key);
    [[nodiscard]] std::vector<std::string> addresses() const;
    void open();

    void accept_join(const control::AcceptJoin& join);
    void refuse(control::ConnectionId id, const Error& error);
    void disconnect(const control::DisconnectWorker& request);
    // The order is only queued here. `flush` writes it.
    void send(NodeId node, WorkerOrder& order);
    void flush();

private:
    struct Connection {
        std::optional<Peer> peer;
        std::optional<Tunnels> tunnels;
        WorkerLink worker;
        bool has_asked_to_join = false;
        NodeId node = 0;  // This is 0 before the join is accepted, and after a disconnection.
        std::optional<Welcome> welcome;
        Clock::time_point last_heard = Clock::now();
    };

    void accept();
    void on_frame(control::ConnectionId id, const Frame& frame);
    void open_tunnel(Connection& connection, const TunnelOpen& request);
    Link& link_of(control::ConnectionId id);
    void detach(Connection& connection);
    void report_loss(Connection& connection, const std::string& cause);
    void close_unresponsive();

    Loop* loop_;
    control::Inbox inbox_;
    TunnelHandler on_tunnel_;
    std::optional<std::string> address_;
    std::optional<TlsServer> tls_;
    UniqueFd listener_;
    std::optional<FdWatcher> watcher_;
    bool is_open_ = false;
    std::map<control::ConnectionId, Connection> connections_;
    std::map<NodeId, control::ConnectionId> joined_;
    std::set<control::ConnectionId> unflushed_;
    control::ConnectionId last_id_ = 0;
    Timer next_check_;
};

}  // namespace rmgr
