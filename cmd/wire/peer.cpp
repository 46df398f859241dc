#include "cmd/wire/peer.hpp"

#include <utility>

namespace rmgr {

Peer::Peer(Loop& loop, UniqueFd socket, Handlers handlers)
    : link_(std::move(socket)),
      handlers_(std::move(handlers)),
      watcher_(loop, link_.fd(), [this] { on_ready(); }) {}

void Peer::flush() {
    link_.flush();
    watcher_.watch(open_, open_ && link_.unsent() > 0);
}

void Peer::on_ready() {
    std::optional<Error> nonsense;
    try {
        open_ = link_.fill();
        while (const auto frame = link_.next()) handlers_.frame(*frame);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::protocol) throw;
        nonsense = error;
        open_ = false;
    }
    flush();
    // Moved out, because the handler may destroy this object.
    if (!open_) std::exchange(handlers_.closed, nullptr)(nonsense);
}

}  // namespace rmgr
