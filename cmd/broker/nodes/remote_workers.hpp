// The connections of workers on other machines, from the handshake to the end of their leases.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "cmd/io/network.hpp"
#include "cmd/io/peer.hpp"
#include "cmd/io/tunnels.hpp"
#include "core/job/attempt.hpp"
#include "core/messages/pool.hpp"

namespace rmgr {

class RemoteWorkers {
public:
    using Visit = std::int64_t;  // a connection

    // The nodes that hold tasks ahead, each with those that it has been told to give back.
    using Awaited = std::map<NodeId, std::set<AttemptKey>>;
    struct Handlers {
        // To be answered, now or later, by `welcome` or `refuse`.
        std::function<void(Visit, Join)> join;
        // A protocol error that these two throw ends the connection.
        std::function<void(NodeId, const Frame&)> frame;
        std::function<void(NodeId, const TunnelOpen&, UniqueFd)> tunnel;
        std::function<void(NodeId, const std::string& why)> gone;
        std::function<void(NodeId)> lapsed;
        std::function<Awaited()> awaited;
    };

    RemoteWorkers(Loop& loop, Handlers handlers);

    // Throws. Nobody is let in before `open`. For port 0, `last_port` is taken if it is free.
    void listen(const std::optional<std::string>& address,
                const std::optional<std::string>& last_port,
                const std::function<std::string()>& private_key);
    void open();
    // As a worker would name it.
    [[nodiscard]] std::optional<std::string> address() const;
    // That, and where it is on every address, those too.
    [[nodiscard]] std::vector<std::string> addresses() const;

    void welcome(Visit visit, NodeId node, const Welcome& terms);
    void refuse(Visit visit, const Error& why);
    void dismiss(NodeId node, const Error& why);

    // Null while it is not connected. What is queued there is written by `flush`.
    Link* link(NodeId node);
    void flush();

    // For a node that an earlier broker may have given one a moment ago.
    void assume_lease(NodeId node, Duration length);
    [[nodiscard]] bool has_lapsed(NodeId node) const {
        return !leases_.contains(node) && !visits_.contains(node);
    }
    [[nodiscard]] Duration lease_left(NodeId node) const;

private:
    struct Connection {
        std::optional<Peer> peer;
        std::optional<Tunnels> tunnels;
        bool has_asked = false;
        NodeId node = 0;  // none before its welcome, and after it is let go
        Welcome terms;
        Clock::time_point heard = Clock::now();
        Clock::time_point progressed = heard;
        std::set<AttemptKey> owed;  // since `recalled`; nothing is scheduled until they are back
        Clock::time_point recalled = heard;
        bool has_greeted = false;
    };

    void accept();
    void on_frame(Visit visit, const Frame& frame);
    void let_go(Connection& connection, const std::string& why);
    static bool holds_others_up(Connection& connection, const Awaited& awaited);
    void sweep();
    void keep_sweeping();

    Loop* loop_;
    Handlers handlers_;
    std::optional<std::string> asked_;
    std::optional<TlsServer> tls_;
    UniqueFd listener_;
    std::optional<FdWatcher> watcher_;
    bool open_ = false;
    std::map<Visit, Connection> connections_;
    std::map<NodeId, Visit> visits_;
    std::set<Visit> unflushed_;
    Visit last_visit_ = 0;
    std::map<NodeId, Clock::time_point> leases_;  // when we can be sure that each has ended
    Timer next_sweep_;
};

}  // namespace rmgr
