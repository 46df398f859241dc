// Puts the processes that work for a job in touch, across machines: it joins lines, and takes logs
// to their owners' couriers. It keeps nothing on disk, and whoever is cut off calls again.
#pragma once

#include <map>
#include <set>

#include "core/control/launch/launch_builder.hpp"
#include "core/control/system_tasks/system_tasks.hpp"

namespace rmgr::control {

// A user's courier on a node, or an attempt's rank server or nested instance there.
struct Endpoint {
    NodeId node = 0;
    std::string user;
    std::optional<AttemptKey> attempt;
    std::string instance;  // its folder

    auto operator<=>(const Endpoint&) const = default;
};

class StreamRouter {
public:
    StreamRouter(State& state, LaunchBuilder& launches) : state_(&state), launches_(&launches) {}

    void serve(const Caller& caller, const message::RegisterEndpoint& request);
    // `nest` is the desk of the instance that is called, if one is.
    void dial(const Caller& caller, const message::OpenRoute& request,
              const std::optional<Endpoint>& nest);
    void answer(const Caller& caller, const message::AcceptRoute& request);
    void client_gone(ClientId client);
    void route_closed(const std::string& route) { lines_.erase(route); }

    void relay_log(NodeId node, StreamData data);
    void relay_ack(ClientId client, const message::LogWritten& written);
    // In a batch: cancels the attempts whose log cannot be written. On the machine that such a job
    // came from, it would not have started.
    void cancel_unwritable();
    [[nodiscard]] bool has_carried_log_of(const AttemptKey& key) const {
        return routes_.contains(key);
    }

    // After a batch: lets go of what was for attempts that have ended.
    void close_ended();
    [[nodiscard]] std::set<UserOnNode> wanted_transfer_agents() const;

private:
    struct Call {
        Caller caller;
        Endpoint endpoint;
        message::IncomingRoute ring;
    };
    struct Route {
        LaunchBuilder::LogTarget target;
        std::array<std::int64_t, 2> sent{};   // of each stream; 0 once all is acknowledged
        std::array<std::int64_t, 2> given{};  // the furthest that a courier was sent

        [[nodiscard]] Endpoint endpoint() const { return {target.origin, target.user}; }
    };
    struct Joined {
        std::string user;
        message::OpenRoute call;
    };

    State* state_;
    LaunchBuilder* launches_;
    std::map<Endpoint, Caller> endpoints_;
    std::map<std::string, Call> calls_;  // by their lines' names, which cannot be guessed
    std::map<std::string, Joined> lines_;
    std::map<AttemptKey, Route> routes_;
    UndoableMap<AttemptKey, std::string> unwritable_{state_->undo_log()};
};

}  // namespace rmgr::control
