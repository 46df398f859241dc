#include "cmd/io/splice.hpp"

#include <sys/socket.h>

namespace rmgr {

Splice::Splice(Loop& loop, UniqueFd one, UniqueFd other, Callback ended)
    : ended_(std::move(ended)) {
    sides_[0].socket = std::move(one);
    sides_[1].socket = std::move(other);
    for (Side& side : sides_) side.watcher.emplace(loop, side.socket.get(), [this] { pump(); });
}

void Splice::move(Side& from, Side& to) {
    if (to.unwritten.empty() && !from.closed) {
        std::array<char, 128 * kib> buffer;  // NOLINT(*-member-init): filled by recv
        const ssize_t count = ::recv(from.socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        from.closed = count == 0 || (count < 0 && errno != EAGAIN);
        if (count > 0) to.unwritten.assign(buffer.data(), static_cast<std::size_t>(count));
    }
    if (to.unwritten.empty()) return;
    const ssize_t count = ::send(to.socket.get(), to.unwritten.data(), to.unwritten.size(),
                                 MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0 || errno != EAGAIN) to.unwritten.erase(0, static_cast<std::size_t>(count));
}

void Splice::pump() {
    auto& [one, other] = sides_;
    move(one, other);
    move(other, one);
    if (one.closed || other.closed) {
        std::exchange(ended_, nullptr)();
        return;
    }
    one.watcher.value().watch(other.unwritten.empty(), !one.unwritten.empty());
    other.watcher.value().watch(one.unwritten.empty(), !other.unwritten.empty());
}

}  // namespace rmgr
