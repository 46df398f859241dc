// Carries the bytes of many local sockets over one link. Each tunnel has its own flow-control
// window, so a slow reader delays no other tunnel, and none of the link's own messages.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "cmd/io/link.hpp"
#include "cmd/io/loop.hpp"

namespace rmgr {

// One worker may have this many tunnels open.
constexpr std::size_t max_tunnels = 1024;

class Tunnels {
public:
    // Frames are only queued on the link. The owner flushes it, and then calls `resume`.
    Tunnels(Loop& loop, std::function<Link&()> link) : loop_(&loop), link_(std::move(link)) {}

    void add(std::int64_t id, UniqueFd socket);
    [[nodiscard]] std::size_t size() const { return tunnels_.size(); }
    // Returns false if the frame is not about a tunnel. A bad frame throws a protocol error.
    bool take(const Frame& frame);
    // Returns true while the tunnels still wait for the link to drain.
    bool resume();

private:
    struct Tunnel {
        explicit Tunnel(UniqueFd local) : socket(std::move(local)) {}

        BufferedSocket socket;
        std::optional<FdWatcher> watcher;
        std::size_t credit = 0;  // This end may still send this many bytes.
        std::size_t owed = 0;    // This much credit is yet to be returned to the other end.
        bool closing = false;
    };

    void pump(std::int64_t id);
    void watch(Tunnel& tunnel) const;
    [[nodiscard]] bool may_read(const Tunnel& tunnel) const {
        return tunnel.credit > 0 && !tunnel.closing && !stalled_;
    }

    Loop* loop_;
    std::function<Link&()> link_;
    std::map<std::int64_t, Tunnel> tunnels_;
    bool stalled_ = false;
};

}  // namespace rmgr
