#include "cmd/io/link.hpp"

#include <sys/socket.h>

#include <array>

namespace rmgr {
namespace {

constexpr std::size_t read_size = 64 * kib;

// Drops the used front of a buffer, and gives back the memory of an unusually large message.
void drop_used(std::string& buffer, std::size_t& used) {
    if (used < buffer.size() / 2) return;
    buffer.erase(0, used);
    used = 0;
    if (buffer.empty() && buffer.capacity() > 8 * read_size) buffer.shrink_to_fit();
}

}  // namespace

void Link::wait() const {
    pollfd ready = interest();
    ::poll(&ready, 1, -1);
}

void Link::flush() {
    if (tls_) tls_->seal(unsealed_, outgoing_);
    while (unsent() > 0) {
        const ssize_t count =
            ::send(fd(), &outgoing_[sent_], unsent(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count < 0 && errno == EAGAIN) break;
        sent_ += count < 0 ? unsent() : static_cast<std::size_t>(count);
    }
    drop_used(outgoing_, sent_);
}

bool Link::fill() {
    std::array<char, read_size> buffer;  // NOLINT(*-member-init): filled by recv
    const ssize_t count = ::recv(fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count <= 0) return count < 0 && errno == EAGAIN;
    const std::string_view bytes{buffer.data(), static_cast<std::size_t>(count)};
    if (tls_) {
        tls_->open(bytes, incoming_);
    } else {
        incoming_ += bytes;
    }
    return true;
}

std::optional<Frame> Link::next() {
    const std::string_view bytes = std::string_view{incoming_}.substr(consumed_);
    const auto size = Frame::size_of(bytes, largest_);
    if (!size || *size > bytes.size()) {
        drop_used(incoming_, consumed_);
        return std::nullopt;
    }
    consumed_ += *size;
    return Frame{bytes.substr(0, *size)};
}

std::optional<Frame> await_frame(Link& link) {
    for (bool open = true;; open = link.fill()) {
        if (auto frame = link.next(); frame || !open) return frame;
        link.flush();
        link.wait();
    }
}

}  // namespace rmgr
