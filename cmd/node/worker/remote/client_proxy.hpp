// The client proxy lets commands and jobs on a worker's machine reach the broker through the
// worker's link. It only reports who they are. The broker decides whether to trust that, and what
// they may do.
#pragma once

#include <deque>

#include "cmd/io/peer.hpp"
#include "cmd/io/rejected_clients.hpp"
#include "cmd/io/tunnels.hpp"

namespace rmgr {

class ClientProxy {
public:
    // Unless `for_all` is set, only our own user is forwarded. `last_error` returns why there is no
    // broker.
    ClientProxy(Loop& loop, UniqueFd listener, bool for_all,
                std::function<std::string()> last_error);

    void open(Peer& broker);
    void close();
    // Returns false if the frame is not about a tunnel.
    bool take(const Frame& frame) { return tunnels_ && tunnels_->take(frame); }
    // Call this before the loop waits.
    void flush();

private:
    void accept();
    void forward(UniqueFd socket);

    Loop* loop_;
    UniqueFd listener_;
    bool for_all_;
    std::function<std::string()> last_error_;
    RejectedClients rejected_;
    FdWatcher watcher_;
    Peer* broker_ = nullptr;
    std::optional<Tunnels> tunnels_;
    std::int64_t last_id_ = 0;
    bool has_unsent_ = false;
    std::deque<UniqueFd> waiting_;  // clients that wait briefly for the broker to come back
    Timer timeout_;
};

}  // namespace rmgr
