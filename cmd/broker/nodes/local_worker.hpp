// This machine's worker: the one process that the broker starts, and starts again if it dies.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cmd/io/peer.hpp"
#include "core/job/attempt.hpp"
#include "exec/process/children.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {

class LocalWorker {
public:
    struct Handlers {
        std::function<void(const Frame&)> frame;
        std::function<void()> gone;
    };

    // `arguments` start with the role. `launcher` is the socket to it on a shared instance, or -1.
    LocalWorker(Loop& loop, std::vector<std::string> arguments, int launcher, Handlers handlers);
    LocalWorker(const LocalWorker&) = delete;
    LocalWorker& operator=(const LocalWorker&) = delete;
    ~LocalWorker() { stop(); }

    // Null while the worker is down. What is queued there is written by `flush`.
    Link* link() { return peer_ ? &peer_->link() : nullptr; }
    // 0 while the worker is down.
    [[nodiscard]] pid_t pid() const { return process_.pid; }
    void flush();
    // Waits for the worker to exit. Its jobs run on.
    void stop();

private:
    void start();
    void dismiss();
    void on_closed();
    void on_exit();

    Loop* loop_;
    std::vector<std::string> arguments_;
    int launcher_;
    Handlers handlers_;
    Child process_;
    std::optional<Peer> peer_;
    std::optional<FdWatcher> exit_watcher_;
    Timer restart_;
    Backoff backoff_{std::chrono::milliseconds{5}, std::chrono::seconds{10}};
};

}  // namespace rmgr
