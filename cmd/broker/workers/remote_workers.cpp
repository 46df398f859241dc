#include "cmd/broker/workers/remote_workers.hpp"

#include <algorithm>
#include <cerrno>

#include "cmd/io/network.hpp"
#include "cmd/io/socket.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;
using control::ConnectionId;

constexpr Duration check_interval = 500ms;
constexpr Duration join_timeout = 10s;
constexpr std::size_t max_join_size = 256 * kib;
constexpr std::size_t max_unjoined = 1024;
constexpr std::size_t max_unsent_to_worker = 512 * mib;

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

RemoteWorkers::RemoteWorkers(Loop& loop, control::Inbox inbox, TunnelHandler on_tunnel)
    : loop_(&loop),
      inbox_(std::move(inbox)),
      on_tunnel_(std::move(on_tunnel)),
      next_check_(loop, [this] { close_unresponsive(); }) {}

std::optional<std::string> RemoteWorkers::listen(const std::optional<std::string>& address,
                                                 const std::optional<std::string>& last_port,
                                                 const std::function<std::string()>& private_key) {
    if (address != address_) {
        if (address && !tls_) tls_.emplace(private_key());
        UniqueFd socket =
            address ? listen_again_on(Address::parse(*address), last_port) : UniqueFd{};
        watcher_.reset();
        listener_ = std::move(socket);
        address_ = address;
        if (is_open_) open();
    }
    if (!address || Address::parse(*address).port != "0") return std::nullopt;
    return local_address(listener_.get()).port;
}

void RemoteWorkers::open() {
    is_open_ = true;
    if (listener_) watcher_.emplace(*loop_, listener_.get(), [this] { accept(); });
}

std::vector<std::string> RemoteWorkers::addresses() const {
    if (!address_) return {};
    const Address given = Address::parse(*address_);
    const std::string port = local_address(listener_.get()).port;
    if (!is_wildcard(given)) return {Address{given.host, port}.text()};
    std::vector<std::string> all{Address{host_name(), port}.text()};
    for (const std::string& host : own_addresses()) all.push_back(Address{host, port}.text());
    return all;
}

void RemoteWorkers::accept() {
    if (!next_check_.running()) next_check_.start(check_interval);
    UniqueFd socket = accept_from(listener_.get());
    if (!socket) {
        if (errno == EMFILE || errno == ENFILE) watcher_.value().watch(false, false);
        return;
    }
    // The oldest connection is closed, so that a flood of idle ones cannot keep a real worker out.
    if (connections_.size() - joined_.size() >= max_unjoined) {
        connections_.erase(std::ranges::find(connections_, 0,
                                             [](const auto& entry) { return entry.second.node; }));
    }
    set_no_delay(socket.get());
    const ConnectionId id = ++last_id_;
    const auto closed = [this, id](const std::optional<Error>& error) {
        report_loss(connections_.at(id), error ? error->line() : "the connection was closed");
        connections_.erase(ConnectionId{id});
    };
    Peer::Handlers handlers{[this, id](const Frame& frame) { on_frame(id, frame); }, closed};
    Peer& peer = connections_[id].peer.emplace(*loop_, std::move(socket), std::move(handlers),
                                               max_join_size);
    peer.link().secure(Tls{tls_.value()});
}

void RemoteWorkers::on_frame(ConnectionId id, const Frame& frame) {
    Connection& connection = connections_.at(id);
    if (connection.node == 0) {
        // A worker that was disconnected goes on sending until it has read why.
        if (connection.welcome) return;
        if (std::exchange(connection.has_asked_to_join, true))
            throw Error{ErrorKind::protocol, "the worker sent a message before it had joined"};
        inbox_(control::JoinRequest{id, frame.as<Join>()});
        return;
    }
    connection.last_heard = Clock::now();
    if (connection.tunnels.value().take(frame)) return;
    frame.is<TunnelOpen>() ? open_tunnel(connection, frame.as<TunnelOpen>())
                           : connection.worker.receive(connection.node, frame, inbox_);
}

void RemoteWorkers::open_tunnel(Connection& connection, const TunnelOpen& request) try {
    Tunnels& tunnels = connection.tunnels.value();
    // The limit is doubled because some tunnels may be closed at the worker's end, and not yet at
    // the broker's.
    if (tunnels.size() >= 2 * max_tunnels)
        throw Error{ErrorKind::protocol, "it has opened too many tunnels"};
    auto [ours, theirs] = socket_pair();
    on_tunnel_(connection.node, request, std::move(theirs));
    tunnels.add(request.id, std::move(ours));
} catch (const Error& error) {
    throw Error{ErrorKind::protocol, error.what()};
}

void RemoteWorkers::accept_join(const control::AcceptJoin& join) {
    const ConnectionId id = join.connection;
    const auto found = connections_.find(id);
    if (found == connections_.end()) {
        inbox_(control::WorkerGone{join.node, "the connection was closed"});
        return;
    }
    Connection& connection = found->second;
    connection.node = join.node;
    connection.welcome = join.welcome;
    connection.last_heard = Clock::now();
    connection.tunnels.emplace(*loop_, [this, id]() -> Link& { return link_of(id); });
    joined_[join.node] = id;
    link_of(id).set_max_frame_size(max_frame_size);
    link_of(id).send(join.welcome);
}

void RemoteWorkers::refuse(ConnectionId id, const Error& error) {
    if (connections_.contains(id)) link_of(id).send(message::Failure::from(error));
}

// A worker that is told why closes the connection by itself. If it does not, `close_unresponsive`
// does.
void RemoteWorkers::disconnect(const control::DisconnectWorker& request) {
    const auto found = joined_.find(request.node);
    if (found == joined_.end()) return;
    const ConnectionId id = found->second;
    detach(connections_.at(id));
    if (request.error) {
        refuse(id, *request.error);
    } else {
        connections_.erase(id);
    }
}

void RemoteWorkers::detach(Connection& connection) {
    connection.tunnels.reset();
    joined_.erase(std::exchange(connection.node, 0));
}

void RemoteWorkers::report_loss(Connection& connection, const std::string& cause) {
    if (connection.node != 0) inbox_(control::WorkerGone{connection.node, cause});
    detach(connection);
}

Link& RemoteWorkers::link_of(ConnectionId id) {
    unflushed_.insert(id);
    return connections_.at(id).peer.value().link();
}

void RemoteWorkers::send(NodeId node, WorkerOrder& order) {
    if (const auto found = joined_.find(node); found != joined_.end())
        connections_.at(found->second).worker.send(link_of(found->second), order);
}

void RemoteWorkers::flush() {
    for (const ConnectionId id : std::exchange(unflushed_, {})) {
        const auto found = connections_.find(id);
        if (found == connections_.end()) continue;
        found->second.peer.value().flush();
        if (auto& tunnels = found->second.tunnels; tunnels && tunnels->resume())
            unflushed_.insert(id);
    }
}

void RemoteWorkers::close_unresponsive() {
    const auto now = Clock::now();
    for (auto entry = connections_.begin(); entry != connections_.end();) {
        Connection& connection = entry->second;
        const Duration timeout =
            connection.node == 0 ? join_timeout : connection.welcome.value().patience();
        const bool is_unresponsive = now - connection.last_heard > timeout ||
                                     connection.peer.value().link().unsent() > max_unsent_to_worker;
        if (is_unresponsive) report_loss(connection, "it does not answer");
        entry = is_unresponsive ? connections_.erase(entry) : std::next(entry);
    }
    if (watcher_) watcher_->watch(true, false);
    if (!connections_.empty()) next_check_.start(check_interval);
}

}  // namespace rmgr
