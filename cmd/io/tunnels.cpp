#include "cmd/io/tunnels.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace rmgr {
namespace {

constexpr Bytes window = 2 * mib;
constexpr std::size_t most_unsent = 256 * kib;

// With the bytes as its payload.
struct TunnelData {
    static constexpr std::string_view type = "tunnel";
    std::int64_t id = 0;
    std::int64_t credit = 0;
    bool closed = false;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("credit", self.credit);
        visit("closed", self.closed);
    }
};

}  // namespace

void Tunnels::add(std::int64_t id, UniqueFd socket) {
    const auto [entry, fresh] = ends_.try_emplace(id);
    if (!fresh) throw Error{ErrorKind::protocol, "a tunnel was opened twice"};
    End& end = entry->second;
    end.socket = std::move(socket);
    end.credit = window;
    end.watcher.emplace(*loop_, end.socket.get(), [this, id] { pump(id); });
}

bool Tunnels::take(const Frame& frame) {
    if (!frame.is<TunnelData>()) return false;
    const auto data = frame.as<TunnelData>();
    const auto found = ends_.find(data.id);
    if (found == ends_.end()) return true;
    End& end = found->second;
    end.unwritten += frame.payload();
    if (std::ssize(end.unwritten) > window)
        throw Error{ErrorKind::protocol, "a tunnel overran its window"};
    end.credit = std::min(end.credit + std::clamp<Bytes>(data.credit, 0, window), window);
    end.closing = data.closed;
    pump(data.id);
    return true;
}

void Tunnels::pump(std::int64_t id) {
    End& end = ends_.at(id);
    if (!end.unwritten.empty()) {
        ssize_t count = ::send(end.socket.get(), end.unwritten.data(), end.unwritten.size(),
                               MSG_NOSIGNAL | MSG_DONTWAIT);
        // If its reader has gone, what that wrote must still be read.
        if (count < 0) count = errno == EAGAIN ? 0 : std::ssize(end.unwritten);
        end.unwritten.erase(0, static_cast<std::size_t>(count));
        end.owed += count;
    }
    if (end.owed >= window / 4) link_().send(TunnelData{id, std::exchange(end.owed, 0)});
    bool over = end.closing && end.unwritten.empty();
    if (may_read(end)) {
        std::array<char, 64 * kib> buffer;  // NOLINT(*-member-init): filled by recv
        const ssize_t count =
            ::recv(end.socket.get(), buffer.data(),
                   std::min(buffer.size(), static_cast<std::size_t>(end.credit)), MSG_DONTWAIT);
        over = count == 0 || (count < 0 && errno != EAGAIN);
        if (over) link_().send(TunnelData{.id = id, .closed = true});
        if (count > 0) {
            link_().send(TunnelData{id}, 0, {buffer.data(), static_cast<std::size_t>(count)});
            end.credit -= count;
            stalled_ = link_().unsent() > most_unsent;
        }
    }
    if (over) {
        ends_.erase(id);
    } else {
        end.watcher.value().watch(may_read(end), !end.unwritten.empty());
    }
}

bool Tunnels::resume() {
    if (!stalled_ || link_().unsent() > most_unsent) return stalled_;
    stalled_ = false;
    for (auto& [id, end] : ends_) end.watcher.value().watch(may_read(end), !end.unwritten.empty());
    return false;
}

}  // namespace rmgr
