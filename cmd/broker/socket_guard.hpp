// Keeps a broker within reach when its socket, or its whole folder, is deleted or moved. Otherwise
// the next command would start a second broker, which knows nothing of the jobs that run.
#pragma once

#include <optional>

#include "cmd/broker/broker.hpp"

namespace rmgr {

class SocketGuard {
public:
    // Once the broker listens.
    SocketGuard(Loop& loop, const Instance& instance, Broker& broker);

    // Whether it has stopped the broker, which had no jobs to keep.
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
    UniqueFd spare_;
    std::optional<FdWatcher> spare_watcher_;
    std::optional<PathWatcher> socket_watcher_;
    Timer repair_;
    Clock::time_point last_busy_;
    bool stopped_ = false;
};

}  // namespace rmgr
