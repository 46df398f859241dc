#include "cmd/io/peer.hpp"

#include <utility>

namespace rmgr {

Peer::Peer(Loop& loop, UniqueFd socket, Handlers handlers, std::size_t largest)
    : link_(std::move(socket), largest),
      handlers_(std::move(handlers)),
      watcher_(loop, link_.fd(), [this] { on_ready(); }) {}

void Peer::flush() {
    // A stalled peer that had something unsent is woken once more, so that it is asked again.
    const bool had_unsent = link_.unsent() > 0;
    link_.flush();
    watcher_.watch(open_ && !stalled_, open_ && (link_.unsent() > 0 || (stalled_ && had_unsent)));
}

void Peer::on_ready() {
    std::optional<Error> nonsense;
    try {
        // Frames that were held back come before the news that the peer has gone.
        if (!stalled_) open_ = link_.fill();
        for (;;) {
            stalled_ = handlers_.may_read && !handlers_.may_read();
            const auto frame = stalled_ ? std::nullopt : link_.next();
            if (!frame) break;
            handlers_.frame(*frame);
        }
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
