#include "core/control/clients/stream_router.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr::control {
namespace {

using message::RoutePurpose;

constexpr std::ptrdiff_t most_lines = 1024;  // of one user

}  // namespace

void StreamRouter::serve(const Caller& caller, const message::RegisterEndpoint& request) {
    const std::string user =
        request.key ? state_->cluster().jobs().at(request.key->job).subqueue().owner.user
                    : caller.user->name();
    const Endpoint endpoint{caller.user->node(), user, request.key, request.instance};
    endpoints_[endpoint] = caller;
    state_->reply(caller, message::Done{});
    for (const auto& [line, call] : calls_) {
        if (call.endpoint == endpoint) state_->reply(caller, call.ring);
    }
    for (const auto& [key, route] : routes_) {
        if (route.endpoint() == endpoint) state_->order_for(key, StreamRewind{key});
    }
}

void StreamRouter::dial(const Caller& caller, const message::OpenRoute& request,
                        const std::optional<Endpoint>& nest) {
    const ClusterState& cluster = state_->cluster();
    Call call{
        caller,
        {state_->history().origin_of(request.key.job), state_->history().owner_of(request.key.job)},
        {state_->host().random_hex(16), request}};
    if (nest) {
        call.endpoint = *nest;
    } else if (request.purpose == RoutePurpose::ranks) {
        call.endpoint.node = named_node(cluster.pool(), request.node);
        call.endpoint.attempt = request.key;
        if (!cluster.is_on(request.key, call.endpoint.node) ||
            runs_command_of(cluster, call.endpoint.node, request.key))
            throw Error{ErrorKind::refused,
                        "no ranks can be started on " + in_quotes(request.node) + " from here",
                        "run 'rmgr launch' on the job's first node"};
    } else if (request.purpose != RoutePurpose::read_log) {
        call.ring.transfer_list = launches_->transfer_list_for(request.key, caller.user->node());
    } else if (const Node& origin = cluster.pool().nodes().at(call.endpoint.node); !origin.online) {
        throw Error{ErrorKind::refused,
                    fmt::format("the log is on {}, which is unreachable", origin.spec.name)};
    }
    if (std::ranges::count_if(lines_, [&](const auto& line) {
            return line.second.user == call.endpoint.user;
        }) >= most_lines)
        throw Error{ErrorKind::unreachable, "you have too many transfers under way"};
    if (std::ranges::any_of(calls_, [&](const auto& earlier) {
            return earlier.second.caller.client == caller.client;
        }))
        throw Error{ErrorKind::protocol, "this connection has dialled already"};
    if (const auto served = endpoints_.find(call.endpoint); served != endpoints_.end()) {
        state_->reply(served->second, call.ring);
    } else {
        state_->request_batch();
    }
    const std::string line = call.ring.route;
    calls_.emplace(line, std::move(call));
}

void StreamRouter::answer(const Caller& caller, const message::AcceptRoute& request) {
    const auto entry = calls_.extract(request.route);
    if (!entry || entry.mapped().caller.client == caller.client)
        throw Error{ErrorKind::unreachable, "the caller has hung up"};
    const Call& call = entry.mapped();
    for (const Caller* each : {&caller, &call.caller}) state_->reply(*each, message::Connected{});
    lines_[request.route] = {call.endpoint.user, call.ring.request};
    state_->act(StartRelay{request.route, caller.client, call.caller.client});
}

void StreamRouter::client_gone(ClientId client) {
    std::erase_if(calls_, [&](const auto& call) { return call.second.caller.client == client; });
    if (std::erase_if(endpoints_,
                      [&](const auto& endpoint) { return endpoint.second.client == client; }) > 0)
        state_->request_batch();
}

void StreamRouter::relay_log(NodeId node, StreamData data) {
    std::string payload = std::exchange(data.payload, {});
    if (data.offset < 0 || data.offset > largest_size) return;
    const StreamAck whole{data.key, data.channel, data.offset + std::ssize(payload)};
    // That of an attempt which was given up must not mix with its successor's.
    if (!runs_command_of(state_->cluster(), node, data.key)) {
        state_->order(node, whole);
        return;
    }
    auto found = routes_.find(data.key);
    if (found == routes_.end())
        found = routes_.emplace(data.key, Route{launches_->log_target_of(data.key)}).first;
    Route& route = found->second;
    const bool is_output = data.channel == Channel::log;
    const std::optional<std::string>& path =
        is_output ? route.target.paths.output : route.target.paths.error;
    if (!path) return;
    route.sent.at(is_output ? 0 : 1) = whole.offset;
    const bool is_private = is_output && route.target.is_private;
    if (const auto served = endpoints_.find(route.endpoint()); served != endpoints_.end()) {
        std::int64_t& given = route.given.at(is_output ? 0 : 1);
        // What a courier of an earlier broker had is not known.
        const bool is_fresh = given > 0 && given == data.offset;
        given = std::max(given, whole.offset);
        state_->reply(
            served->second,
            message::LogData{data, *path, route.target.continues && !is_private, route.target.umask,
                             is_fresh, is_private, route.target.limit,
                             is_output ? route.target.earlier.output : route.target.earlier.error,
                             std::move(payload)});
    } else {
        state_->request_batch();
    }
}

void StreamRouter::relay_ack(ClientId client, const message::LogWritten& written) {
    const auto route = routes_.find(written.ack.key);
    const auto served =
        route == routes_.end() ? endpoints_.end() : endpoints_.find(route->second.endpoint());
    if (served == endpoints_.end() || served->second.client != client) return;
    if (std::int64_t& sent = route->second.sent.at(written.ack.channel == Channel::log ? 0 : 1);
        written.ack.offset >= sent)
        sent = 0;
    state_->order_for(written.ack.key, written.ack);
    if (!written.problem) return;
    // Anybody can read why a job of a shared instance was cancelled.
    unwritable_.edit(written.ack.key) =
        state_->is_shared() ? "its log cannot be written on the machine that it came from"
                            : *written.problem;
    state_->request_batch();
}

void StreamRouter::cancel_unwritable() {
    const ClusterState& cluster = state_->cluster();
    unwritable_.erase_if([&](const AttemptKey& key, const std::string& why) {
        if (cluster.attempts().contains(key))
            state_->engine().cancel({key.job, RangeSet{cluster.position_of(key)}}, why);
        return true;
    });
}

void StreamRouter::close_ended() {
    const auto& open = state_->cluster().attempts();
    const auto is_over = [&](const message::OpenRoute& call) {
        return call.purpose != RoutePurpose::read_log && !open.contains(call.key);
    };
    std::erase_if(routes_, [&](const auto& route) { return !open.contains(route.first); });
    // What an attempt that was given up still fetches could overwrite what its successor has.
    std::erase_if(lines_, [&](const auto& line) {
        const bool over = is_over(line.second.call);
        if (over) state_->act(StopRelay{line.first});
        return over;
    });
    std::erase_if(calls_, [&](const auto& entry) {
        const bool over = is_over(entry.second.ring.request);
        if (over) state_->refuse(entry.second.caller, {ErrorKind::refused, "the job has ended"});
        return over;
    });
}

std::set<UserOnNode> StreamRouter::wanted_transfer_agents() const {
    std::set<UserOnNode> wanted;
    const auto want = [&](const Endpoint& endpoint) {
        if (!endpoints_.contains(endpoint)) wanted.emplace(endpoint.node, endpoint.user);
    };
    for (const auto& [line, call] : calls_) {
        if (!call.endpoint.attempt) want(call.endpoint);
    }
    for (const auto& [key, route] : routes_) {
        if (route.sent[0] + route.sent[1] > 0) want(route.endpoint());
    }
    return wanted;
}

}  // namespace rmgr::control
