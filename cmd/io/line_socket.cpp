// Splits the input of a socket into lines, and notices when its peer hangs up.
#include "cmd/io/line_socket.hpp"

#include <fmt/core.h>
#include <sys/epoll.h>

#include <algorithm>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace rmgr {

LineSocket::LineSocket(Loop& loop, UniqueFd socket, std::size_t max_line_size, Callback ready)
    : loop_(&loop),
      socket_(std::move(socket)),
      max_line_size_(max_line_size),
      ready_(std::move(ready)),
      watcher_(loop, socket_.fd(), ready_) {}

void LineSocket::fill() {
    line_end_ -= line_start_;
    socket_.consume(std::exchange(line_start_, 0));
    ended_ = !socket_.fill();
}

std::string_view LineSocket::line() const {
    return socket_.input().substr(line_start_, line_end_ - line_start_);
}

void LineSocket::start_next_line() {
    line_start_ = line_end_ = std::min(line_end_ + 1, socket_.input().size());
    skipping_ = false;
}

// The last line of a stream needs no newline.
bool LineSocket::has_line() {
    for (const std::string_view input = socket_.input(); line_start_ < input.size();) {
        line_end_ = std::min(input.find('\n', line_end_), input.size());
        if (skipping_) line_start_ = line_end_;
        if (line().size() > max_line_size_) return true;
        if (line_end_ == input.size() && !ended_) return false;
        if (!trim(line()).empty()) return true;
        start_next_line();
    }
    return false;
}

std::string_view LineSocket::take_line() {
    const std::string_view text = line();
    if (text.size() > max_line_size_) {
        skipping_ = true;
        throw Error{
            ErrorKind::protocol, "the line is too long",
            fmt::format("the limit is {}", format_size(static_cast<Bytes>(max_line_size_)))};
    }
    start_next_line();
    return text;
}

void LineSocket::watch(bool readable, bool writable) {
    watcher_.watch(readable && !ended_, writable);
    if (ended_ && !hang_up_) watch_for_hang_up();
}

// A socket whose input has ended is always readable, and libuv cannot watch for a hang-up alone. An
// epoll set that asks for no events can. If it cannot be made, the next write finds the hang-up.
void LineSocket::watch_for_hang_up() {
    hang_up_.reset(::epoll_create1(EPOLL_CLOEXEC));
    epoll_event nothing{};
    if (!hang_up_ || ::epoll_ctl(hang_up_.get(), EPOLL_CTL_ADD, socket_.fd(), &nothing) != 0)
        return;
    hang_up_watcher_.emplace(*loop_, hang_up_.get(), [this, ready = ready_] {
        hung_up_ = true;
        ready();
    });
}

}  // namespace rmgr
