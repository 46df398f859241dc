// Keeps a broker reachable when its socket, or its whole folder, is deleted or moved. Otherwise the
// next command would start a second broker, which knows nothing of the running jobs.
#pragma once

#include <optional>

#include "cmd/broker/broker.hpp"

namespace rmgr {

class SocketGuard {
public:
    // The broker must already be listening.
    SocketGuard(Loop& loop, const Instance& instance, Broker& broker);

    // The guard stops a broker that has lost its socket and has no jobs.
    [[nodiscard]] bool has_stopped_broker() const { return stopped_; }

private:
    void watch();
    void check();
    void accept();
    void repair();
    void stop();

    Loop* loop_;
    const Instance* instance_;
    Broker* broker_;
    UniqueFd abstract_listener_;
    std::optional<FdWatcher> abstract_watcher_;
    std::optional<PathWatcher> socket_watcher_;
    Timer repair_;
    Clock::time_point last_busy_;
    bool stopped_ = false;
};

}  // namespace rmgr
