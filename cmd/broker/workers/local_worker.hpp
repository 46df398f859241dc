// This machine's worker: the one process that the broker starts, and starts again if it dies.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cmd/broker/workers/worker_link.hpp"
#include "cmd/io/peer.hpp"
#include "exec/process/children.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {

class LocalWorker {
public:
    // `arguments` start with the role. `launcher` is the launcher's socket on a shared instance, or
    // -1.
    LocalWorker(Loop& loop, std::vector<std::string> arguments, int launcher, control::Inbox inbox);
    LocalWorker(const LocalWorker&) = delete;
    LocalWorker& operator=(const LocalWorker&) = delete;
    ~LocalWorker() { stop(); }

    // The order is only queued here, and is dropped while the worker is down. `flush` writes it.
    void send(WorkerOrder& order) {
        if (peer_) worker_.send(peer_->link(), order);
    }
    [[nodiscard]] bool has_said_hello() const { return worker_.has_said_hello(); }
    // The pid is 0 while the worker is down.
    [[nodiscard]] pid_t pid() const { return process_.pid; }
    void flush();
    // Waits for the worker to exit. Its jobs keep running.
    void stop();

private:
    void start();
    void disconnect();
    void on_closed();
    void on_exit();

    Loop* loop_;
    std::vector<std::string> arguments_;
    int launcher_;
    control::Inbox inbox_;
    WorkerLink worker_;
    Child process_;
    std::optional<Peer> peer_;
    std::optional<FdWatcher> exit_watcher_;
    Timer restart_;
    Backoff backoff_{std::chrono::milliseconds{5}, std::chrono::seconds{10}};
};

}  // namespace rmgr
