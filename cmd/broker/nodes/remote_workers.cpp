#include "cmd/broker/nodes/remote_workers.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "cmd/io/socket.hpp"
#include "core/messages/instance.hpp"
#include "core/messages/worker.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr Duration sweep_interval = 500ms;
constexpr Duration joining_patience = 10s;
// For a worker that holds tasks ahead: it reports one or gives them back every quarter second.
constexpr Duration prefetch_patience = 3s;
constexpr std::size_t largest_join = 256 * kib;
constexpr std::size_t most_strangers = 1024;
constexpr std::size_t most_unsent = 512 * mib;

// For the kill to take effect, and for clocks that run at slightly different rates.
Duration with_margin(Duration lease) {
    return lease + lease / 100 + 2s;
}

bool is_wildcard(const Address& address) {
    return address.host.empty() || address.host == "0.0.0.0" || address.host == "::";
}

UniqueFd listen_again_on(const Address& address, const std::optional<std::string>& last_port) {
    if (address.port != "0" || !last_port) return listen_on(address);
    try {
        return listen_on({address.host, *last_port});
    } catch (const Error&) {
        return listen_on(address);
    }
}

}  // namespace

RemoteWorkers::RemoteWorkers(Loop& loop, Handlers handlers)
    : loop_(&loop), handlers_(std::move(handlers)), next_sweep_(loop, [this] { sweep(); }) {}

void RemoteWorkers::listen(const std::optional<std::string>& address,
                           const std::optional<std::string>& last_port,
                           const std::function<std::string()>& private_key) {
    if (address == asked_) return;
    if (address && !tls_) tls_.emplace(private_key());
    UniqueFd socket = address ? listen_again_on(Address::parse(*address), last_port) : UniqueFd{};
    watcher_.reset();
    listener_ = std::move(socket);
    asked_ = address;
    if (open_) open();
}

void RemoteWorkers::open() {
    open_ = true;
    if (listener_) watcher_.emplace(*loop_, listener_.get(), [this] { accept(); });
}

std::optional<std::string> RemoteWorkers::address() const {
    if (!asked_) return std::nullopt;
    Address address = Address::parse(*asked_);
    if (is_wildcard(address)) address.host = host_name();
    address.port = local_address(listener_.get()).port;
    return address.text();
}

std::vector<std::string> RemoteWorkers::addresses() const {
    if (!asked_) return {};
    std::vector<std::string> all{address().value()};
    if (!is_wildcard(Address::parse(*asked_))) return all;
    for (const std::string& host : own_addresses())
        all.push_back(Address{host, local_address(listener_.get()).port}.text());
    return all;
}

void RemoteWorkers::accept() {
    keep_sweeping();
    UniqueFd socket = accept_from(listener_.get());
    if (!socket) {
        if (errno == EMFILE || errno == ENFILE) watcher_.value().watch(false, false);
        return;
    }
    // Whoever only opens connections cannot keep a worker out, which needs just a moment.
    if (connections_.size() - visits_.size() >= most_strangers)
        connections_.erase(std::ranges::find(connections_, 0,
                                             [](const auto& entry) { return entry.second.node; }));
    set_no_delay(socket.get());
    const Visit visit = ++last_visit_;
    const auto closed = [this, visit](const std::optional<Error>& nonsense) {
        let_go(connections_.at(visit), nonsense ? nonsense->line() : "the connection was closed");
        connections_.erase(visit);
    };
    connections_[visit]
        .peer
        .emplace(
            *loop_, std::move(socket),
            Peer::Handlers{[this, visit](const Frame& frame) { on_frame(visit, frame); }, closed},
            largest_join)
        .link()
        .secure(Tls{tls_.value()});
}

void RemoteWorkers::on_frame(Visit visit, const Frame& frame) {
    Connection& connection = connections_.at(visit);
    const NodeId node = connection.node;
    if (node == 0) {
        // One that was let go may not have read why.
        if (connection.terms.lease != Duration{}) return;
        if (std::exchange(connection.has_asked, true))
            throw Error{ErrorKind::protocol, "it has not joined"};
        handlers_.join(visit, frame.as<Join>());
        return;
    }
    connection.heard = Clock::now();
    Tunnels& tunnels = connection.tunnels.value();
    if (tunnels.take(frame)) return;
    if (frame.is<TunnelOpen>()) {
        const auto request = frame.as<TunnelOpen>();
        try {
            auto [ours, theirs] = socket_pair();
            // Some may be closed at its end, and not yet at ours.
            if (tunnels.size() >= 2 * max_tunnels)
                throw Error{ErrorKind::protocol, "it has opened too many tunnels"};
            handlers_.tunnel(node, request, std::move(theirs));
            tunnels.add(request.id, std::move(ours));
        } catch (const Error& error) {
            throw Error{ErrorKind::protocol, error.what()};
        }
        return;
    }
    if (frame.is<Ping>()) {
        assume_lease(node, connection.terms.lease);
        link(node)->send(Pong{frame.as<Ping>().sent});
    }
    if (frame.is<ResultReport>() || frame.is<ReturnReport>())
        connection.progressed = connection.heard;
    if (frame.is<WorkerHello>() && std::exchange(connection.has_greeted, true))
        throw Error{ErrorKind::protocol, "it has said hello twice"};
    handlers_.frame(node, frame);
}

void RemoteWorkers::welcome(Visit visit, NodeId node, const Welcome& terms) {
    const auto found = connections_.find(visit);
    if (found == connections_.end()) return;
    dismiss(node, {ErrorKind::refused,
                   "another worker has joined under this name, with this one's secret",
                   "give each its own --name"});
    Connection& connection = found->second;
    connection.node = node;
    connection.terms = terms;
    connection.heard = connection.progressed = Clock::now();
    connection.tunnels.emplace(*loop_, [this, node]() -> Link& { return *link(node); });
    visits_[node] = visit;
    link(node)->set_max_frame_size(max_frame_size);
    link(node)->send(terms);
}

void RemoteWorkers::refuse(Visit visit, const Error& why) {
    if (const auto found = connections_.find(visit); found != connections_.end())
        found->second.peer.value().send(message::Failure::from(why));
}

// The worker hangs up when it has read why, or else the sweep does.
void RemoteWorkers::dismiss(NodeId node, const Error& why) {
    const auto found = visits_.find(node);
    if (found == visits_.end()) return;
    refuse(found->second, why);
    let_go(connections_.at(found->second), why.what());
}

void RemoteWorkers::let_go(Connection& connection, const std::string& why) {
    const NodeId node = std::exchange(connection.node, 0);
    if (node == 0) return;
    connection.tunnels.reset();
    visits_.erase(node);
    handlers_.gone(node, why);
}

Link* RemoteWorkers::link(NodeId node) {
    const auto found = visits_.find(node);
    if (found == visits_.end()) return nullptr;
    unflushed_.insert(found->second);
    return &connections_.at(found->second).peer.value().link();
}

void RemoteWorkers::flush() {
    for (const Visit visit : std::exchange(unflushed_, {})) {
        const auto found = connections_.find(visit);
        if (found == connections_.end()) continue;
        found->second.peer.value().flush();
        if (auto& tunnels = found->second.tunnels; tunnels && tunnels->resume())
            unflushed_.insert(visit);
    }
}

void RemoteWorkers::assume_lease(NodeId node, Duration length) {
    leases_[node] = std::max<Clock::time_point>(leases_[node], Clock::now() + with_margin(length));
    keep_sweeping();
}

Duration RemoteWorkers::lease_left(NodeId node) const {
    const auto found = leases_.find(node);
    return found == leases_.end()
               ? Duration{}
               : std::chrono::ceil<std::chrono::seconds>(found->second - Clock::now());
}

void RemoteWorkers::keep_sweeping() {
    if (!next_sweep_.running()) next_sweep_.start(sweep_interval);
}

bool RemoteWorkers::holds_others_up(Connection& connection, const Awaited& awaited) {
    const auto now = Clock::now();
    const auto own = awaited.find(connection.node);
    if (own == awaited.end()) {
        connection.progressed = now;
        connection.owed.clear();
        return false;
    }
    std::erase_if(connection.owed,
                  [&](const AttemptKey& key) { return !own->second.contains(key); });
    if (connection.owed.empty()) {
        connection.owed = own->second;
        connection.recalled = now;
    }
    return now - std::min(connection.progressed, connection.recalled) > prefetch_patience;
}

void RemoteWorkers::sweep() {
    const auto now = Clock::now();
    const Awaited awaited = handlers_.awaited();
    for (auto entry = connections_.begin(); entry != connections_.end();) {
        Connection& connection = entry->second;
        const bool is_silent =
            now - connection.heard >
                (connection.node == 0 ? joining_patience : connection.terms.patience()) ||
            holds_others_up(connection, awaited) ||
            connection.peer.value().link().unsent() > most_unsent;
        if (is_silent) let_go(connection, "it does not answer");
        entry = is_silent ? connections_.erase(entry) : std::next(entry);
    }
    for (auto entry = leases_.begin(); entry != leases_.end();) {
        const auto [node, end] = *entry++;
        if (now < end || visits_.contains(node)) continue;
        leases_.erase(node);
        handlers_.lapsed(node);
    }
    if (watcher_) watcher_->watch(true, false);
    if (!connections_.empty() || !leases_.empty()) keep_sweeping();
}

}  // namespace rmgr
