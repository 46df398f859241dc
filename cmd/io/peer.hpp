// A Link driven by a Loop.
#pragma once

#include <functional>
#include <optional>

#include "cmd/io/link.hpp"
#include "cmd/io/loop.hpp"

namespace rmgr {

class Peer {
public:
    struct Handlers {
        // Must not destroy the peer. A protocol error that it throws closes the link.
        std::function<void(const Frame&)> frame;
        // The last call: it may destroy the peer. The error is set if the peer spoke nonsense.
        std::function<void(const std::optional<Error>&)> closed;
        // If set, asked before each frame. After a no, nothing is read until `resume`.
        std::function<bool()> may_read;
    };

    Peer(Loop& loop, UniqueFd socket, Handlers handlers, std::size_t largest = largest_frame);

    // Writes at once as much as the socket takes, and the rest later.
    template <class Message>
    void send(const Message& message, Ref ref = 0, std::string_view payload = {}) {
        link_.send(message, ref, payload);
        flush();
    }
    // For sending several messages in one write: queue them on the link, then `flush`.
    Link& link() { return link_; }
    void flush();
    // Like an event of the loop, it may end in `closed`.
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
