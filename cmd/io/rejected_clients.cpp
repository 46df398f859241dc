// Waits for a rejected client's first byte, which shows its framing, and then replies.
#include "cmd/io/rejected_clients.hpp"

#include <sys/socket.h>

#include <string>
#include <utility>

#include "cmd/io/frame.hpp"
#include "cmd/io/framing.hpp"
#include "core/messages/instance.hpp"

namespace rmgr {

void RejectedClients::reject(UniqueFd socket, const Error& reason) {
    // Clients that send nothing must not use up our file descriptors.
    constexpr std::size_t max_waiting = 16;
    const auto client = waiting_.emplace(waiting_.end());
    client->socket = std::move(socket);
    client->reason = reason;
    if (framing_of(client->socket.get())) {
        reply_and_close(client);
        return;
    }
    client->watcher.emplace(*loop_, client->socket.get(),
                            [this, client] { reply_and_close(client); });
    if (waiting_.size() > max_waiting) reply_and_close(waiting_.begin());
}

void RejectedClients::reply_and_close(std::list<Rejection>::iterator client) {
    std::string reply;
    if (framing_of(client->socket.get()) == Framing::lines) {
        reply = error_line(client->reason.value());
    } else {
        append_frame(reply, message::Failure::from(client->reason.value()));
    }
    ::send(client->socket.get(), reply.data(), reply.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    waiting_.erase(client);
}

}  // namespace rmgr
