// Connects the processes that work for a job on different machines, by pairing the two ends of each
// routed connection. Nothing is stored, because a process that is cut off connects again.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/control/launch/launch_builder.hpp"
#include "core/control/system_tasks/system_tasks.hpp"

namespace rmgr::control {

// An endpoint is a user's transfer agent on a node, or an attempt's rank server or nested instance
// there.
struct Endpoint {
    NodeId node = 0;
    std::string user;
    std::optional<AttemptKey> attempt;
    std::string instance;  // This is the folder of the nested instance.

    auto operator<=>(const Endpoint&) const = default;
};

class StreamRouter {
public:
    StreamRouter(State& state, LaunchBuilder& launches) : state_(&state), launches_(&launches) {}

    Endpoint register_endpoint(const Caller& caller, const message::RegisterEndpoint& request);
    // Returns null if no client has registered as this endpoint.
    [[nodiscard]] const Caller* find(const Endpoint& endpoint) const;
    // `nested` is set if the route leads to a nested instance.
    void open_route(const Caller& caller, const message::OpenRoute& request,
                    const std::optional<Endpoint>& nested);
    void accept_route(const Caller& caller, const message::AcceptRoute& request);
    void route_closed(const std::string& route) { open_.erase(route); }
    void client_gone(ClientId client);

    // Closes the routes of the attempts that have ended. Call this after a batch.
    void close_ended();
    [[nodiscard]] std::set<UserOnNode> wanted_transfer_agents() const;

private:
    struct Route {
        Caller caller;
        Endpoint endpoint;
        message::IncomingRoute incoming;
    };

    State* state_;
    LaunchBuilder* launches_;
    std::map<Endpoint, Caller> endpoints_;
    // A route is pending until its endpoint accepts it. Its name is random, and so is a secret.
    std::map<std::string, Route> pending_;
    std::map<std::string, Route> open_;
};

}  // namespace rmgr::control
