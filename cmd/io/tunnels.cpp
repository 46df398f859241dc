// The message that carries the bytes of a tunnel, and its flow control.
#include "cmd/io/tunnels.hpp"

#include <algorithm>

namespace rmgr {
namespace {

constexpr std::size_t tunnel_window = 2 * mib;
// Tunnels stop reading while the link has more than this unsent.
constexpr std::size_t max_link_backlog = 256 * kib;

// The frame's payload holds the bytes.
struct TunnelData {
    static constexpr std::string_view type = "tunnel";
    std::int64_t id = 0;
    std::size_t credit = 0;
    bool closed = false;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("credit", self.credit);
        visit("closed", self.closed);
    }
};

}  // namespace

void Tunnels::add(std::int64_t id, UniqueFd socket) {
    const auto [entry, is_new] = tunnels_.try_emplace(id, std::move(socket));
    if (!is_new) throw Error{ErrorKind::protocol, "a tunnel was opened twice"};
    Tunnel& tunnel = entry->second;
    tunnel.credit = tunnel_window;
    tunnel.watcher.emplace(*loop_, tunnel.socket.fd(), [this, id] { pump(id); });
}

bool Tunnels::take(const Frame& frame) {
    if (!frame.is<TunnelData>()) return false;
    const auto data = frame.as<TunnelData>();
    const auto found = tunnels_.find(data.id);
    if (found == tunnels_.end()) return true;
    Tunnel& tunnel = found->second;
    tunnel.socket.queue(frame.payload());
    if (tunnel.socket.unsent() > tunnel_window)
        throw Error{ErrorKind::protocol, "a tunnel sent more than its window allows"};
    tunnel.credit = std::min(tunnel.credit + data.credit, tunnel_window);
    tunnel.closing = data.closed;
    pump(data.id);
    return true;
}

void Tunnels::pump(std::int64_t id) {
    Tunnel& tunnel = tunnels_.at(id);
    BufferedSocket& socket = tunnel.socket;
    tunnel.owed += socket.flush();
    if (tunnel.owed >= tunnel_window / 4)
        link_().send(TunnelData{id, std::exchange(tunnel.owed, 0)});
    bool ended = tunnel.closing && socket.unsent() == 0;
    if (may_read(tunnel)) {
        ended = !socket.fill(tunnel.credit);
        if (ended) link_().send(TunnelData{.id = id, .closed = true});
        if (const std::string_view bytes = socket.input(); !bytes.empty()) {
            link_().send(TunnelData{id}, 0, bytes);
            tunnel.credit -= bytes.size();
            socket.consume(bytes.size());
            stalled_ = link_().unsent() > max_link_backlog;
        }
    }
    if (ended) {
        tunnels_.erase(id);
    } else {
        watch(tunnel);
    }
}

void Tunnels::watch(Tunnel& tunnel) const {
    tunnel.watcher.value().watch(may_read(tunnel), tunnel.socket.unsent() > 0);
}

bool Tunnels::resume() {
    if (!stalled_ || link_().unsent() > max_link_backlog) return stalled_;
    stalled_ = false;
    for (auto& [id, tunnel] : tunnels_) watch(tunnel);
    return false;
}

}  // namespace rmgr
