// The broker's socket and the connections to it. Nothing here ever waits for a client.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "cmd/wire/messages.hpp"
#include "cmd/wire/peer.hpp"

namespace rmgr {

using ClientId = std::int64_t;

// Where a reply goes. The client may be gone by then.
struct Caller {
    ClientId client = 0;
    Ref ref = 0;
};

class Clients {
public:
    struct Handlers {
        // An Error that it throws is the reply.
        std::function<void(Caller, const Frame&)> request;
        std::function<void(ClientId)> gone;
    };

    Clients(Loop& loop, Handlers handlers);

    void listen(const std::string& path);
    void stop_listening();

    [[nodiscard]] bool connected(ClientId id) const { return sessions_.contains(id); }
    // Not set if it has gone, or is outside our pid namespace.
    [[nodiscard]] std::optional<ProcessIdentity> process_of(ClientId id) const;

    // Only queues; `flush` writes.
    template <class Message>
    void send(Caller caller, const Message& message, std::string_view payload = {}) {
        const auto found = sessions_.find(caller.client);
        if (found == sessions_.end() || is_swamped(found->second)) return;
        found->second.peer->link().send(message, caller.ref, payload);
        unflushed_.push_back(caller.client);
    }
    void refuse(Caller caller, const Error& error) { send(caller, message::Failure::from(error)); }
    void flush();
    void say_goodbye(const message::Goodbye& goodbye);

private:
    struct Session {
        std::unique_ptr<Peer> peer;
        bool greeted = false;
        std::int64_t protocol = 0;
    };

    static bool is_swamped(const Session& session);
    void accept();
    void on_frame(ClientId id, const Frame& frame);
    void close(ClientId id, const std::optional<Error>& nonsense);

    Loop* loop_;
    Handlers handlers_;
    UniqueFd listener_;
    std::optional<FdWatcher> listener_watcher_;
    Timer accept_again_;
    std::unordered_map<ClientId, Session> sessions_;
    std::vector<ClientId> unflushed_;
    ClientId last_id_ = 0;
};

}  // namespace rmgr
