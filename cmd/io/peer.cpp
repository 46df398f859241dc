// Reads a peer's frames when its socket is ready, and passes them to its handlers.
#include "cmd/io/peer.hpp"

#include <utility>

namespace rmgr {

Peer::Peer(Loop& loop, UniqueFd socket, Handlers handlers, std::size_t max_size)
    : link_(std::move(socket), max_size),
      handlers_(std::move(handlers)),
      watcher_(loop, link_.fd(), [this] { on_ready(); }) {}

void Peer::flush() {
    // A stalled peer that had unsent bytes is woken once more, so that `may_read` is asked again.
    const bool had_unsent = link_.unsent() > 0;
    link_.flush();
    watcher_.watch(open_ && !stalled_, open_ && (link_.unsent() > 0 || (stalled_ && had_unsent)));
}

void Peer::on_ready() {
    std::optional<Error> protocol_error;
    try {
        // Frames that were held back must be handled before the end of the stream is noticed.
        if (!stalled_) open_ = link_.fill();
        for (;;) {
            stalled_ = handlers_.may_read && !handlers_.may_read();
            const auto frame = stalled_ ? std::nullopt : link_.next();
            if (!frame) break;
            handlers_.frame(*frame);
        }
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::protocol) throw;
        protocol_error = error;
        open_ = false;
    }
    flush();
    // The handler is moved out first, because it may destroy this object.
    if (!open_) std::exchange(handlers_.closed, nullptr)(protocol_error);
}

}  // namespace rmgr
