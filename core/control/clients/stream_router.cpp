#include "core/control/clients/stream_router.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr::control {
namespace {

using message::RoutePurpose;

constexpr std::ptrdiff_t max_routes_per_user = 1024;

}  // namespace

Endpoint StreamRouter::register_endpoint(const Caller& caller,
                                         const message::RegisterEndpoint& request) {
    const std::string user =
        request.key ? state_->cluster().jobs().at(request.key->job).subqueue().owner.user
                    : caller.user->name();
    Endpoint endpoint{caller.user->node(), user, request.key, request.instance};
    endpoints_[endpoint] = caller;
    state_->reply(caller, message::Done{});
    for (const auto& [name, route] : pending_) {
        if (route.endpoint == endpoint) state_->reply(caller, route.incoming);
    }
    return endpoint;
}

const Caller* StreamRouter::find(const Endpoint& endpoint) const {
    const auto found = endpoints_.find(endpoint);
    return found != endpoints_.end() ? &found->second : nullptr;
}

void StreamRouter::open_route(const Caller& caller, const message::OpenRoute& request,
                              const std::optional<Endpoint>& nested) {
    const ClusterState& cluster = state_->cluster();
    const std::string name = state_->host().random_hex(16);
    History& history = state_->history();
    Route route{caller,
                {history.origin_of(request.key.job), history.owner_of(request.key.job)},
                {name, request}};
    Endpoint& endpoint = route.endpoint;
    if (nested) {
        endpoint = *nested;
    } else if (request.purpose == RoutePurpose::ranks) {
        endpoint.node = named_node(cluster.pool(), request.node);
        endpoint.attempt = request.key;
        if (!cluster.is_on(request.key, endpoint.node) ||
            runs_command_of(cluster, endpoint.node, request.key))
            throw Error{ErrorKind::refused,
                        "no ranks can be started on " + in_quotes(request.node) + " from here",
                        "run 'rmgr launch' on the job's first node"};
    } else if (request.purpose != RoutePurpose::read_log) {
        route.incoming.transfer_list =
            launches_->transfer_list_for(request.key, caller.user->node());
    } else if (const Node& origin = cluster.pool().nodes().at(endpoint.node); !origin.online) {
        throw Error{ErrorKind::refused,
                    fmt::format("the log is on {}, which is unreachable", origin.spec.name),
                    "read it on that machine, or try again when its worker is back"};
    }
    if (std::ranges::count_if(open_, [&](const auto& other) {
            return other.second.endpoint.user == endpoint.user;
        }) >= max_routes_per_user)
        throw Error{ErrorKind::unreachable, "you have too many transfers in progress",
                    "try again when some have finished"};
    if (std::ranges::any_of(pending_, [&](const auto& other) {
            return other.second.caller.client == caller.client;
        }))
        throw Error{ErrorKind::protocol, "this connection has already asked for a route"};
    if (const Caller* target = find(endpoint)) {
        state_->reply(*target, route.incoming);
    } else {
        state_->request_batch();
    }
    pending_.emplace(name, std::move(route));
}

void StreamRouter::accept_route(const Caller& caller, const message::AcceptRoute& request) {
    auto entry = pending_.extract(request.route);
    if (!entry || entry.mapped().caller.client == caller.client)
        throw Error{ErrorKind::unreachable, "the other end has closed the connection"};
    Route& route = entry.mapped();
    state_->reply(caller, message::Connected{});
    state_->reply(route.caller, message::Connected{});
    state_->act(StartRelay{request.route, caller.client, route.caller.client});
    route.incoming.transfer_list = {};  // The list can be large, and has now been delivered.
    open_.insert(std::move(entry));
}

void StreamRouter::client_gone(ClientId client) {
    std::erase_if(pending_,
                  [&](const auto& route) { return route.second.caller.client == client; });
    if (std::erase_if(endpoints_,
                      [&](const auto& endpoint) { return endpoint.second.client == client; }) > 0)
        state_->request_batch();
}

void StreamRouter::close_ended() {
    const auto is_over = [&](const Route& route) {
        const message::OpenRoute& request = route.incoming.request;
        return request.purpose != RoutePurpose::read_log &&
               !state_->cluster().attempts().contains(request.key);
    };
    // The files that a lost attempt still sends back could overwrite those of the next attempt.
    std::erase_if(open_, [&](const auto& entry) {
        if (!is_over(entry.second)) return false;
        state_->act(StopRelay{entry.first});
        return true;
    });
    std::erase_if(pending_, [&](const auto& entry) {
        if (!is_over(entry.second)) return false;
        state_->refuse(entry.second.caller, {ErrorKind::refused, "the job has ended"});
        return true;
    });
}

std::set<UserOnNode> StreamRouter::wanted_transfer_agents() const {
    std::set<UserOnNode> wanted;
    for (const auto& [name, route] : pending_) {
        if (!route.endpoint.attempt && find(route.endpoint) == nullptr)
            wanted.emplace(route.endpoint.node, route.endpoint.user);
    }
    return wanted;
}

}  // namespace rmgr::control
