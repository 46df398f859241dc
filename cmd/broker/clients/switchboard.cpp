#include "cmd/broker/clients/switchboard.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr {
namespace {

using message::RoutePurpose;

constexpr std::ptrdiff_t most_lines = 1024;  // of one user

}  // namespace

void Switchboard::serve(const Caller& caller, const message::Serve& request) {
    if (!clients_->connected(caller.client)) return;
    const std::string user =
        request.key ? books_->cluster().jobs().at(request.key->job).subqueue().owner.user
                    : caller.person->name();
    const Desk desk{caller.person->node(), user, request.key, request.instance};
    desks_[desk] = caller;
    clients_->send(caller, message::Done{});
    for (const auto& [line, call] : calls_) {
        if (call.desk == desk) clients_->send(caller, call.ring);
    }
    for (const auto& [key, route] : routes_) {
        if (route.desk() == desk) workers_->send_about(books_->cluster(), StreamRewind{key});
    }
}

void Switchboard::dial(const Caller& caller, const message::OpenRoute& request,
                       const std::optional<Desk>& nest) {
    if (!clients_->connected(caller.client)) return;
    const ClusterState& cluster = books_->cluster();
    Call call{caller,
              {books_->job_queries().origin_of(request.key.job),
               books_->job_queries().owner_of(request.key.job)},
              {random_hex(16), request}};
    if (nest) {
        call.desk = *nest;
    } else if (request.purpose == RoutePurpose::ranks) {
        call.desk.node = named_node(cluster.pool(), request.node);
        call.desk.attempt = request.key;
        if (!cluster.is_on(request.key, call.desk.node) ||
            runs_command_of(cluster, call.desk.node, request.key))
            throw Error{ErrorKind::refused,
                        "no ranks can be started on " + in_quotes(request.node) + " from here",
                        "run 'rmgr launch' on the job's first node"};
    } else if (request.purpose != RoutePurpose::read_log) {
        call.ring.transfer_list = launches_->transfer_list_for(request.key, caller.person->node());
    } else if (const Node& origin = cluster.pool().nodes().at(call.desk.node); !origin.online) {
        throw Error{ErrorKind::refused,
                    fmt::format("the log is on {}, which is unreachable", origin.spec.name)};
    }
    if (std::ranges::count_if(lines_, [&](const auto& line) {
            return line.second.user == call.desk.user;
        }) >= most_lines)
        throw Error{ErrorKind::unreachable, "you have too many transfers under way"};
    if (std::ranges::any_of(calls_, [&](const auto& earlier) {
            return earlier.second.caller.client == caller.client;
        }))
        throw Error{ErrorKind::protocol, "this connection has dialled already"};
    if (const auto served = desks_.find(call.desk); served != desks_.end()) {
        clients_->send(served->second, call.ring);
    } else {
        wake_();
    }
    const std::string line = call.ring.line;
    calls_.emplace(line, std::move(call));
}

void Switchboard::answer(const Caller& caller, const message::AcceptRoute& request) {
    if (!clients_->connected(caller.client)) return;
    const auto entry = calls_.extract(request.line);
    if (!entry || entry.mapped().caller.client == caller.client)
        throw Error{ErrorKind::unreachable, "the caller has hung up"};
    const Call& call = entry.mapped();
    for (const Caller* each : {&caller, &call.caller}) clients_->send(*each, message::Connected{});
    UniqueFd one = clients_->hand_over(caller.client);
    UniqueFd other = clients_->hand_over(call.caller.client);
    if (!one || !other) return;
    Joined& joined = lines_[request.line];
    joined.user = call.desk.user;
    joined.call = call.ring.call;
    joined.splice.emplace(*loop_, std::move(one), std::move(other),
                          [this, line = request.line] { lines_.erase(line); });
}

void Switchboard::forget(ClientId client) {
    std::erase_if(calls_, [&](const auto& call) { return call.second.caller.client == client; });
    if (std::erase_if(desks_, [&](const auto& desk) { return desk.second.client == client; }) > 0)
        wake_();
}

void Switchboard::relay_log(NodeId node, const StreamData& data, std::string_view payload) {
    if (data.offset < 0 || data.offset > largest_size) return;
    const StreamAck whole{data.key, data.channel, data.offset + std::ssize(payload)};
    // That of an attempt which was given up must not mix with its successor's.
    if (!runs_command_of(books_->cluster(), node, data.key)) {
        workers_->send(node, whole);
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
    if (const auto served = desks_.find(route.desk()); served != desks_.end()) {
        std::int64_t& given = route.given.at(is_output ? 0 : 1);
        // What a courier of an earlier broker had is not known.
        const bool is_fresh = given > 0 && given == data.offset;
        given = std::max(given, whole.offset);
        clients_->send(
            served->second,
            message::LogData{data, *path, route.target.continues && !is_private, route.target.umask,
                             is_fresh, is_private, route.target.limit,
                             is_output ? route.target.earlier.output : route.target.earlier.error,
                             std::string{payload}});
    } else {
        wake_();
    }
}

std::optional<AttemptKey> Switchboard::relay_ack(ClientId client,
                                                 const message::LogWritten& written) {
    const auto route = routes_.find(written.ack.key);
    const auto served = route == routes_.end() ? desks_.end() : desks_.find(route->second.desk());
    if (served == desks_.end() || served->second.client != client) return std::nullopt;
    if (std::int64_t& sent = route->second.sent.at(written.ack.channel == Channel::log ? 0 : 1);
        written.ack.offset >= sent)
        sent = 0;
    workers_->send_about(books_->cluster(), written.ack);
    return written.problem ? std::optional{written.ack.key} : std::nullopt;
}

void Switchboard::tidy() {
    const auto& open = books_->cluster().attempts();
    const auto is_over = [&](const message::OpenRoute& call) {
        return call.purpose != RoutePurpose::read_log && !open.contains(call.key);
    };
    std::erase_if(routes_, [&](const auto& route) { return !open.contains(route.first); });
    // What an attempt that was given up still fetches could overwrite what its successor has.
    std::erase_if(lines_, [&](const auto& line) { return is_over(line.second.call); });
    std::erase_if(calls_, [&](const auto& entry) {
        const bool over = is_over(entry.second.ring.call);
        if (over) clients_->refuse(entry.second.caller, {ErrorKind::refused, "the job has ended"});
        return over;
    });
}

std::set<Desk> Switchboard::wanted_couriers() const {
    std::set<Desk> wanted;
    for (const auto& [line, call] : calls_) {
        if (!call.desk.attempt) wanted.insert(call.desk);
    }
    for (const auto& [key, route] : routes_) {
        if (route.sent[0] + route.sent[1] > 0) wanted.insert(route.desk());
    }
    std::erase_if(wanted, [&](const Desk& desk) { return desks_.contains(desk); });
    return wanted;
}

}  // namespace rmgr
