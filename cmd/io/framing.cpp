#include "cmd/io/framing.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include "cmd/io/frame.hpp"
#include "core/messages/instance.hpp"

namespace rmgr {
namespace {

// Those that have yet to speak must not use up our descriptors.
constexpr std::size_t most_silent = 16;

}  // namespace

std::optional<Framing> framing_of(int socket) {
    char first = 0;
    if (::recv(socket, &first, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN)
        return std::nullopt;
    return first == '{' ? Framing::lines : Framing::frames;
}

PublicError PublicError::from(const Error& error) {
    return {error.kind(), error.what(),
            error.hint().empty() ? std::nullopt : std::optional{error.hint()}};
}

std::string error_line(const Error& error, std::string_view tag) {
    return fmt::format("{{\"tag\":{},\"error\":{}}}\n", tag, to_json(PublicError::from(error)));
}

void Rebuffs::turn_away(UniqueFd socket, const Error& why) {
    const auto client = silent_.emplace(silent_.end());
    client->socket = std::move(socket);
    client->why = why;
    if (framing_of(client->socket.get())) {
        dismiss(client);
        return;
    }
    client->watcher.emplace(*loop_, client->socket.get(), [this, client] { dismiss(client); });
    if (silent_.size() > most_silent) dismiss(silent_.begin());
}

void Rebuffs::dismiss(std::list<Silent>::iterator client) {
    std::string words;
    if (framing_of(client->socket.get()) == Framing::lines) {
        words = error_line(client->why.value());
    } else {
        append_frame(words, message::Failure::from(client->why.value()));
    }
    ::send(client->socket.get(), words.data(), words.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    silent_.erase(client);
}

}  // namespace rmgr
