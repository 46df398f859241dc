#include "connection.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

namespace librmgr {
namespace {

// Returns 0 or the error's number. An address holds only 107 bytes, so a longer path is reached
// through a descriptor of its folder.
int connect_to(int socket, std::string path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    Descriptor folder;
    if (const std::size_t slash = path.rfind('/'); path.size() >= sizeof address.sun_path) {
        folder = Descriptor{::open(path.substr(0, slash).c_str(), O_PATH | O_CLOEXEC)};
        if (!folder) return errno;
        path = "/proc/self/fd/" + std::to_string(folder.get()) + path.substr(slash);
    }
    if (path.size() >= sizeof address.sun_path) return ENAMETOOLONG;
    path.copy(&address.sun_path[0], path.size());
    // NOLINTNEXTLINE(*-reinterpret-cast): the socket API asks for it
    while (::connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        if (errno != EINTR) return errno;
    }
    return 0;
}

}  // namespace

std::optional<Connection> Connection::open(const std::string& path) {
    Descriptor socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    if (!socket) throw system_failure("cannot create a socket");
    const int cause = connect_to(socket.get(), path);
    if (cause == ENOENT || cause == ECONNREFUSED) return std::nullopt;
    if (cause != 0)
        throw Failure{"unreachable", system_failure("cannot reach " + path, cause).what()};

    // Checked before we send anything, because a request carries our environment.
    ucred peer{};
    socklen_t size = sizeof peer;
    if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        (peer.uid != 0 && peer.uid != ::geteuid())) {
        throw Failure{"unreachable", "the broker at " + path + " is another user's",
                      "only its owner can use an instance"};
    }
    return Connection{std::move(socket)};
}

bool Connection::is_stale() const {
    return closed_ || taken_ < input_.size() || await(fd(), POLLIN, Clock::now()) != 0;
}

void Connection::send(std::string_view line, Deadline deadline) {
    while (!line.empty() && !closed_) {
        const ssize_t count = ::send(fd(), line.data(), line.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count >= 0) {
            line.remove_prefix(static_cast<std::size_t>(count));
            continue;
        }
        if (errno == EPIPE || errno == ECONNRESET) return;
        if (errno != EAGAIN) throw system_failure("cannot write to the broker");
        // The broker stops reading from a client that leaves its replies unread.
        const int events = await(fd(), POLLIN | POLLOUT, deadline);
        if (events == 0) throw timed_out();
        if ((events & POLLIN) != 0) fill();
    }
}

std::optional<std::string_view> Connection::receive(Deadline deadline) {
    for (std::size_t searched = 0;;) {
        const std::string_view rest = std::string_view{input_}.substr(taken_);
        if (const std::size_t end = rest.find('\n', searched); end != std::string_view::npos) {
            taken_ += end + 1;
            return rest.substr(0, end);
        }
        if (closed_) return std::nullopt;
        searched = rest.size();
        if (await(fd(), POLLIN, deadline) == 0) throw timed_out();
        fill();
    }
}

void Connection::fill() {
    input_.erase(0, std::exchange(taken_, 0));
    std::array<char, 16384> bytes;  // NOLINT(*-member-init): filled by recv
    const ssize_t count = ::recv(fd(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count > 0) input_.append(bytes.data(), static_cast<std::size_t>(count));
    closed_ = count == 0 || (count < 0 && errno != EAGAIN);
}

}  // namespace librmgr
