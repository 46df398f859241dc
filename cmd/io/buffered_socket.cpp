// The system calls behind BufferedSocket, and the handling of their errors.
#include "cmd/io/buffered_socket.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace rmgr {
namespace {

// These errors leave the connection intact, so the call can be repeated later.
bool is_temporary(int error) {
    return error == EAGAIN || error == EINTR || error == ENOBUFS || error == ENOMEM;
}

}  // namespace

// Bytes are moved only once half of them are consumed, which keeps the total cost linear.
void BufferedSocket::Buffer::consume(std::size_t count) {
    start += count;
    if (start < bytes.size() / 2) return;
    bytes.erase(0, std::exchange(start, 0));
    if (bytes.empty() && bytes.capacity() > 8 * read_size) bytes.shrink_to_fit();
}

void BufferedSocket::wait() const {
    pollfd ready = interest();
    ::poll(&ready, 1, -1);
}

bool BufferedSocket::fill(std::size_t limit) {
    std::array<char, read_size> buffer;  // NOLINT(*-member-init): recv fills it
    const ssize_t count = ::recv(fd(), buffer.data(), std::min(limit, read_size), MSG_DONTWAIT);
    if (count <= 0) return count < 0 && is_temporary(errno);
    const std::string_view bytes{buffer.data(), static_cast<std::size_t>(count)};
    if (tls_) {
        tls_->decrypt(bytes, input_.bytes);
    } else {
        input_.bytes += bytes;
    }
    return true;
}

std::size_t BufferedSocket::flush() {
    if (tls_) tls_->encrypt(plaintext_, output_.bytes);
    const std::string_view bytes = output_.view();
    std::size_t done = 0;
    while (done < bytes.size() && !broken_) {
        const ssize_t count =
            ::send(fd(), &bytes[done], bytes.size() - done, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count >= 0) {
            done += static_cast<std::size_t>(count);
        } else if (is_temporary(errno)) {
            break;
        } else {
            // A peer that is still there must see the stream end, and never see a gap in it.
            ::shutdown(fd(), SHUT_WR);
            broken_ = true;
        }
    }
    if (broken_) done = bytes.size();
    output_.consume(done);
    return done;
}

}  // namespace rmgr
