// A link that a Loop drives. It calls a handler for each frame that arrives.
#pragma once

#include <functional>
#include <optional>

#include "cmd/io/link.hpp"
#include "cmd/io/loop.hpp"

namespace rmgr {

class Peer {
public:
    struct Handlers {
        // This must not destroy the peer. If it throws a protocol error, the link is closed.
        std::function<void(const Frame&)> frame;
        // This is the last call, and may destroy the peer. It is given the protocol error, if any.
        std::function<void(const std::optional<Error>&)> closed;
        // If set, this is called before each frame. After false, nothing is read until `resume`.
        std::function<bool()> may_read;
    };

    Peer(Loop& loop, UniqueFd socket, Handlers handlers, std::size_t max_size = max_frame_size);

    // Writes as much as the socket takes now, and the rest later.
    template <class Message>
    void send(const Message& message, Ref ref = 0, std::string_view payload = {}) {
        link_.send(message, ref, payload);
        flush();
    }
    // To send several messages in one write, queue them on this link and then call `flush`.
    Link& link() { return link_; }
    void flush();
    // This may call the handler `closed`, as an event of the loop may.
    void resume() { on_ready(); }

private:
    void on_ready();

    Link link_;
    Handlers handlers_;
    FdWatcher watcher_;
    bool open_ = true;
    bool stalled_ = false;
};

}  // namespace rmgr
