// Binds, connects and identifies Unix sockets.
#include "cmd/io/socket.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "exec/system/ownership.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {
namespace {

// Calls bind or connect. An address holds only 107 bytes, so a longer path is reached through a
// descriptor of its folder.
bool with_address(int socket, std::string path, int (*call)(int, const sockaddr*, socklen_t)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    UniqueFd folder;
    if (const std::size_t slash = path.rfind('/');
        path.size() >= sizeof address.sun_path && slash != std::string::npos) {
        folder.reset(::open(path.substr(0, slash).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
        if (!folder) return false;
        path = fmt::format("/proc/self/fd/{}{}", folder.get(), path.substr(slash));
    }
    if (path.size() >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return false;
    }
    path.copy(&address.sun_path[0], path.size());
    // NOLINTNEXTLINE(*-reinterpret-cast): the socket API asks for it
    return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

// Clients take a missing socket file to mean "stopped", and a refused connection to mean "crashed".
// So the new socket replaces the old one in a single step, when it is already listening.
UniqueFd replace_socket(const std::string& path, mode_t mode, const auto& on_path) {
    const std::string fresh = path + ".new";
    UniqueFd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    const auto bind = [&] {
        ::unlink(fresh.c_str());
        return with_address(socket.get(), fresh, ::bind);
    };
    const auto rename = [&] {
        return ::chmod(fresh.c_str(), mode) == 0 && ::rename(fresh.c_str(), path.c_str()) == 0;
    };
    if (socket && ::fchmod(socket.get(), 0600) == 0 && on_path(bind) &&
        ::listen(socket.get(), SOMAXCONN) == 0 && on_path(rename)) {
        return socket;
    }
    const int code = errno;
    throw system_failure("cannot listen at " + printable(path), code);
}

// The address includes the mount namespace, because one path may name different files in two.
std::string abstract_address(const std::string& path) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const std::string place = fs::read_symlink("/proc/self/ns/mnt", ignored).string() +
                              fs::weakly_canonical(path, ignored).string();
    return '\0' + fmt::format("rmgr-{}-{}", ::geteuid(), fingerprint(place));
}

}  // namespace

UniqueFd listen_at_abstract(const std::string& path) {
    UniqueFd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (!socket || !with_address(socket.get(), abstract_address(path), ::bind) ||
        ::listen(socket.get(), SOMAXCONN) != 0)
        return {};
    return socket;
}

// This must not block, because the listener may belong to another user and never accept.
UniqueFd connect_to_abstract(const std::string& path) {
    UniqueFd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (!socket || !with_address(socket.get(), abstract_address(path), ::connect) ||
        peer_of(socket.get()).user != ::geteuid())
        return {};
    return socket;
}

UniqueFd listen_at(const std::string& path) {
    return replace_socket(path, 0600, [](const auto& step) { return step(); });
}

UniqueFd listen_for_all(const std::string& path, uid_t owner) {
    return replace_socket(path, 0666, [&](const auto& step) {
        const ActingAs acting{owner};
        return step();
    });
}

UniqueFd connect_to(const std::string& path) {
    UniqueFd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    if (socket && !with_address(socket.get(), path, ::connect)) socket.reset();
    return socket;
}

UniqueFd accept_from(int listener) {
    return UniqueFd{::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)};
}

PeerIdentity peer_of(int socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
        throw system_failure("cannot identify the process at the other end of a socket");
    }
    return {peer.pid, peer.uid};
}

}  // namespace rmgr
