// Carries the bytes of many local sockets over one link. Each has a window, so that one whose
// reader is slow holds up no other, and together they leave the link room for its own messages.
#pragma once

#include <map>

#include "cmd/io/link.hpp"
#include "cmd/io/loop.hpp"

namespace rmgr {

constexpr std::size_t most_tunnels = 1024;  // of one worker

class Tunnels {
public:
    // What is queued on the link that `link` gives, the owner flushes before it calls `resume`.
    Tunnels(Loop& loop, std::function<Link&()> link) : loop_(&loop), link_(std::move(link)) {}

    void add(std::int64_t id, UniqueFd socket);
    [[nodiscard]] std::size_t size() const { return ends_.size(); }
    // False if the frame is not about a tunnel. Throws a protocol error.
    bool take(const Frame& frame);
    // True while some still wait for the link to drain.
    bool resume();

private:
    struct End {
        UniqueFd socket;
        std::optional<FdWatcher> watcher;
        std::string unwritten;
        std::int64_t credit = 0;  // bytes that we may still send
        std::int64_t owed = 0;    // credit that we have yet to give
        bool closing = false;
    };

    void pump(std::int64_t id);
    [[nodiscard]] bool may_read(const End& end) const {
        return end.credit > 0 && !end.closing && !stalled_;
    }

    Loop* loop_;
    std::function<Link&()> link_;
    std::map<std::int64_t, End> ends_;
    bool stalled_ = false;
};

}  // namespace rmgr
