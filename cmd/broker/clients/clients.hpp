// The broker's socket and the connections to it. Nothing here ever waits for a client.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "cmd/broker/clients/caller.hpp"
#include "cmd/broker/protocol/desk.hpp"
#include "cmd/io/peer.hpp"
#include "cmd/io/rejected_clients.hpp"
#include "core/config/config.hpp"
#include "core/messages/operations.hpp"

namespace rmgr {

namespace protocol {
class Conversation;
}

class Clients {
public:
    struct Handlers {
        // An Error that it throws is the reply.
        std::function<void(const Caller&, message::Request)> request;
        std::function<void(ClientId)> gone;
        std::function<bool()> is_pooled;
        protocol::Desk desk;
    };

    // With `limits`, which a reload may change, every user can connect. Without, only we can.
    Clients(Loop& loop, Handlers handlers, const Config::Access* limits);
    Clients(const Clients&) = delete;
    Clients& operator=(const Clients&) = delete;
    ~Clients();

    void listen(UniqueFd listener);
    void stop_listening();
    // A connection that a worker has passed on.
    void adopt(UniqueFd socket, std::shared_ptr<const Person> person);
    // Writes what is queued for it, and ends its session but not its connection.
    UniqueFd hand_over(ClientId id);

    [[nodiscard]] bool connected(ClientId id) const { return sessions_.contains(id); }
    // Not set if it has gone, or is outside our pid namespace.
    [[nodiscard]] std::optional<ProcessIdentity> process_of(ClientId id) const;

    // Only queues; `flush` writes.
    void send(const Caller& caller, message::Reply reply);
    void refuse(const Caller& caller, const Error& error) {
        send(caller, message::Failure::from(error));
    }
    void flush();
    void say_goodbye(const message::Goodbye& goodbye);

private:
    // Whose limits a connection counts against. Each machine has its own.
    using Quota = std::pair<NodeId, UserId>;

    struct Session {
        std::shared_ptr<const Person> person;
        Quota user;
        std::optional<Error> over_limit;
        // The socket is here until its first byte, and then with one of the two below.
        UniqueFd unheard;
        std::unique_ptr<FdWatcher> first_byte;
        std::unique_ptr<Peer> peer;
        std::unique_ptr<protocol::Conversation> conversation;
        bool has_changed = false;
        bool greeted = false;
        std::int64_t protocol = 0;
    };

    static bool is_swamped(const Session& session);
    void accept();
    void open(UniqueFd socket, std::shared_ptr<const Person> person, Quota user);
    [[nodiscard]] std::optional<Error> objection_to(Quota user, std::int64_t spare) const;
    bool tell_framing(ClientId id);
    bool may_read(ClientId id);
    bool has_turn(ClientId id);
    void spend_turn(const Session& session, bool slow);
    void resume(ClientId id);
    void resume_stalled();
    void on_frame(ClientId id, const Frame& frame);
    void close(ClientId id, const std::optional<Error>& nonsense);

    Loop* loop_;
    Handlers handlers_;
    const Config::Access* limits_;
    std::shared_ptr<const Person> owner_ = std::make_shared<const Person>(::geteuid());
    UniqueFd listener_;
    std::optional<FdWatcher> listener_watcher_;
    Timer accept_again_;
    RejectedClients rejected_{*loop_};
    std::unordered_map<ClientId, Session> sessions_;
    std::vector<ClientId> unflushed_;
    ClientId last_id_ = 0;
    std::map<Quota, std::int64_t> connections_;
    std::map<Quota, int> requests_this_turn_;
    std::vector<ClientId> stalled_;  // until the next turn
    Timer next_turn_;
};

}  // namespace rmgr
