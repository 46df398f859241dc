// Tells each rejected client the reason, in the framing that it uses, and closes its socket.
#pragma once

#include <list>
#include <optional>

#include "cmd/io/loop.hpp"
#include "core/base/error.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class RejectedClients {
public:
    explicit RejectedClients(Loop& loop) : loop_(&loop) {}

    void reject(UniqueFd socket, const Error& reason);

private:
    struct Rejection {
        UniqueFd socket;
        std::optional<Error> reason;
        std::optional<FdWatcher> watcher;
    };
    void reply_and_close(std::list<Rejection>::iterator client);

    Loop* loop_;
    std::list<Rejection> waiting_;  // These clients have not sent their first byte yet.
};

}  // namespace rmgr
