// Detects a client's framing, and writes the public protocol's errors.
#include "cmd/io/framing.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <cerrno>

#include "cmd/io/json.hpp"

namespace rmgr {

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

}  // namespace rmgr
