#include "cmd/broker/protocol/line_socket.hpp"

#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"

namespace rmgr::protocol {
namespace {

constexpr std::size_t read_size = 64 * kib;

// Also gives back the memory of an unusually long line.
void drop_front(std::string& buffer, std::size_t count) {
    buffer.erase(0, count);
    if (buffer.empty() && buffer.capacity() > 8 * read_size) buffer.shrink_to_fit();
}

}  // namespace

LineSocket::LineSocket(Loop& loop, UniqueFd socket, std::size_t longest_line, Callback ready)
    : loop_(&loop),
      socket_(std::move(socket)),
      longest_line_(longest_line),
      ready_(std::move(ready)),
      watcher_(loop, socket_.get(), ready_) {}

void LineSocket::fill() {
    searched_ -= taken_;
    drop_front(incoming_, std::exchange(taken_, 0));
    std::array<char, read_size> bytes;  // NOLINT(*-member-init): filled by recv
    const ssize_t count = ::recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count > 0) {
        incoming_.append(bytes.data(), static_cast<std::size_t>(count));
    } else if (count == 0 || errno != EAGAIN) {
        ended_ = true;
        incoming_ += '\n';
    }
}

bool LineSocket::has_line() {
    for (;; taken_ = ++searched_, skipping_ = false) {
        searched_ = std::min(incoming_.find('\n', searched_), incoming_.size());
        if (skipping_) taken_ = searched_;
        if (searched_ - taken_ > longest_line_) return true;
        if (searched_ == incoming_.size()) return false;
        if (!trim(std::string_view{incoming_}.substr(taken_, searched_ - taken_)).empty())
            return true;
    }
}

std::string_view LineSocket::take_line() {
    const std::string_view line = std::string_view{incoming_}.substr(taken_, searched_ - taken_);
    if (line.size() > longest_line_) {
        skipping_ = true;
        throw Error{ErrorKind::protocol, "the line is too long",
                    fmt::format("the limit is {}", format_size(static_cast<Bytes>(longest_line_)))};
    }
    taken_ = ++searched_;
    return line;
}

bool LineSocket::flush() {
    if (unsent() == 0) return false;
    const ssize_t count =
        ::send(socket_.get(), &outgoing_[sent_], unsent(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) return false;
    hung_up_ = hung_up_ || count < 0;
    sent_ += count < 0 ? unsent() : static_cast<std::size_t>(count);
    if (sent_ >= outgoing_.size() / 2) drop_front(outgoing_, std::exchange(sent_, 0));
    return true;
}

void LineSocket::watch(bool readable, bool writable) {
    watcher_.watch(readable && !ended_, writable);
    if (ended_ && !hang_up_) watch_for_hang_up();
}

// The socket is now readable for ever, and libuv cannot watch for a hang-up alone. An epoll set
// that asks for nothing can.
void LineSocket::watch_for_hang_up() {
    hang_up_.reset(::epoll_create1(EPOLL_CLOEXEC));
    epoll_event nothing{};
    if (!hang_up_ || ::epoll_ctl(hang_up_.get(), EPOLL_CTL_ADD, socket_.get(), &nothing) != 0)
        return;  // we then find out when we next write
    hang_up_watcher_.emplace(*loop_, hang_up_.get(), [this, ready = ready_] {
        hung_up_ = true;
        ready();
    });
}

}  // namespace rmgr::protocol
