// The broker's socket and the connections to it. Nothing here ever waits for a client.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "cmd/broker/protocol/services.hpp"
#include "cmd/io/peer.hpp"
#include "cmd/io/rejected_clients.hpp"
#include "core/config/config.hpp"
#include "core/control/control_plane.hpp"
#include "core/messages/operations.hpp"

namespace rmgr {

namespace protocol {
class Connection;
}

class Clients {
public:
    using ClientId = control::ClientId;

    Clients(Loop& loop, const control::ControlPlane& control, control::Host& host,
            protocol::BrokerServices services);
    Clients(const Clients&) = delete;
    Clients& operator=(const Clients&) = delete;
    ~Clients();

    void listen(UniqueFd listener);
    void stop_listening();
    void adopt_local(UniqueFd socket);
    // Takes a connection that a remote worker has passed on.
    void adopt(UniqueFd socket, std::shared_ptr<const control::User> user);
    // Writes what is queued for the client, ends its session, and returns its socket.
    UniqueFd hand_over(ClientId id);

    // The reply is only queued here. `flush` writes it.
    void send(ClientId client, Ref ref, message::Reply reply);
    void flush();
    void say_goodbye(const message::Goodbye& goodbye);

private:
    // This is the user whose limits a connection counts against. Each machine has separate limits.
    using Quota = std::pair<NodeId, UserId>;

    struct Session {
        std::shared_ptr<const control::User> user;
        Quota quota;
        std::optional<Error> over_limit;
        // The socket is kept here until its first byte tells whether `peer` or `connection` gets
        // it.
        UniqueFd new_socket;
        std::unique_ptr<FdWatcher> first_byte;
        std::unique_ptr<Peer> peer;
        std::unique_ptr<protocol::Connection> connection;
        bool has_changed = false;
        bool greeted = false;
        std::int64_t protocol = 0;
    };

    static bool has_too_much_unsent(const Session& session);
    [[nodiscard]] std::shared_ptr<const control::User> user_with_id(
        UserId id, control::User::JobCheck check) const;
    void accept();
    void open(UniqueFd socket, std::shared_ptr<const control::User> user, Quota quota);
    [[nodiscard]] std::optional<Error> objection_to(Quota quota, std::int64_t spare) const;
    bool detect_framing(ClientId id);
    bool may_read(ClientId id);
    bool has_turn(ClientId id);
    void spend_turn(const Session& session, bool slow);
    void resume(ClientId id);
    void resume_throttled();
    void on_frame(ClientId id, const Frame& frame);
    void close(ClientId id, const std::optional<Error>& error);

    Loop* loop_;
    const control::ControlPlane* control_;
    control::Host* host_;
    protocol::BrokerServices services_;
    // On a shared instance every user can connect, within these limits. Otherwise this is null.
    const Config::Access* limits_;
    std::shared_ptr<const control::User> owner_ = user_with_id(::geteuid(), {});
    UniqueFd listener_;
    std::optional<FdWatcher> listener_watcher_;
    Timer accept_again_;
    RejectedClients rejected_{*loop_};
    std::unordered_map<ClientId, Session> sessions_;
    std::vector<ClientId> unflushed_;
    ClientId last_id_ = 0;
    std::map<Quota, std::int64_t> connections_;
    std::map<Quota, int> requests_this_turn_;
    std::vector<ClientId>
        throttled_;  // These clients are not read until the next turn of the loop.
    Timer next_turn_;
};

}  // namespace rmgr
