// Requests that put a node out of the pool.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/broker/broker.hpp"

namespace rmgr {

void Broker::give_up(const Caller& caller, const message::GiveUp& request) {
    const NodeId node = named_node(books_.cluster().pool(), request.node);
    const auto count = [&] { return std::ssize(books_.cluster().attempts_on(node)); };
    if (node == local_node)
        throw Error{ErrorKind::refused, request.node + " is the broker's own machine",
                    "drain it instead"};
    if (roster_.at(node).pid && (!request.remove || count() > 0)) {
        throw Error{
            ErrorKind::refused,
            fmt::format("{} is connected{}", request.node, request.remove ? ", and has jobs" : ""),
            "drain it, and cancel its jobs or let them end"};
    }
    books_.require_writable();
    message::GivenUp reply{.ended = count()};
    books_.engine().give_up(node);
    const ClusterState& cluster = books_.cluster();
    reply.leased = std::ranges::count_if(cluster.attempts_on(node), [&](const AttemptKey& key) {
        return cluster.attempts().at(key).leased;
    });
    reply.ended -= reply.leased;
    reply.lease_left = remote_.lease_left(node);
    reply.removed = request.remove && count() == 0;
    if (reply.removed || !request.remove || reply.ended > 0)
        books_.add_event({.time = wall_time(),
                          .kind = reply.removed ? EventKind::removed : EventKind::given_up,
                          .detail = request.node,
                          .by = caller.person->name()});
    books_.promise();
    if (reply.removed) remove_node(node);
    reply_once_stored(caller, reply);
}

void Broker::remove_node(NodeId node) {
    books_.store().members().remove(node);
    books_.promise();
    // Until then, nothing may be placed on it.
    roster_.at(node).presence.absence = "is being removed";
    roster_.describe_absence(node);
    once_stored_.emplace_back([this, node] {
        if (!roster_.posts().contains(node)) return;
        remote_.dismiss(node, {ErrorKind::not_found, "this node was removed from the pool",
                               "to join afresh, start the worker with a token"});
        lose_worker(node);
        books_.engine().remove_node(node);
        roster_.remove(node);
    });
}

void Broker::revoke(const Caller& caller, std::int64_t token) {
    once_stored_.emplace_back([this, token, nodes = gate_.revoke(token)] {
        for (const NodeId node : nodes)
            remote_.dismiss(node, {ErrorKind::refused, fmt::format("token {} was revoked", token)});
    });
    books_.add_event({.time = wall_time(),
                      .kind = EventKind::token_revoked,
                      .detail = fmt::format("token {}", token),
                      .by = caller.person->name()});
    reply_once_stored(caller, message::Done{});
}

}  // namespace rmgr
