#include "cmd/broker/workers/local_worker.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "cmd/io/log.hpp"
#include "core/messages/worker.hpp"
#include "exec/process/processes.hpp"
#include "exec/system/polling.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr Duration exit_timeout = 10s;

}  // namespace

LocalWorker::LocalWorker(Loop& loop, std::vector<std::string> arguments, int launcher,
                         control::Inbox inbox)
    : loop_(&loop),
      arguments_(std::move(arguments)),
      launcher_(launcher),
      inbox_(std::move(inbox)),
      restart_(loop, [this] { start(); }) {
    start();
}

void LocalWorker::start() {
    try {
        auto [ours, theirs] = socket_pair();
        std::vector descriptors{-1, STDOUT_FILENO, STDERR_FILENO, theirs.get()};
        if (launcher_ >= 0) descriptors.push_back(launcher_);
        process_ = spawn_self(arguments_, descriptors);
        worker_ = {};
        peer_.emplace(*loop_, std::move(ours),
                      Peer::Handlers{[this](const Frame& frame) {
                                         backoff_.reset();
                                         worker_.receive(local_node, frame, inbox_);
                                     },
                                     [this](const std::optional<Error>& error) {
                                         if (error) log_line("the worker: " + error->line());
                                         on_closed();
                                     }});
    } catch (const Error& error) {
        log_line("cannot start the worker: " + error.line());
        restart_.start(backoff_.next());
    }
}

void LocalWorker::disconnect() {
    if (peer_) peer_->send(ShutdownNotice{});
    peer_.reset();
}

// A worker exits when its connection closes, whichever end has closed it.
void LocalWorker::on_closed() {
    disconnect();
    exit_watcher_.emplace(*loop_, process_.pidfd.get(), [this] { on_exit(); });
    inbox_(control::WorkerGone{local_node, {}});
}

void LocalWorker::on_exit() {
    int status = 0;
    ::waitpid(process_.pid, &status, 0);
    log_line(WIFSIGNALED(status)
                 ? fmt::format("the worker was killed by signal {}", WTERMSIG(status))
                 : fmt::format("the worker exited with {}", WEXITSTATUS(status)));
    exit_watcher_.reset();
    process_ = {};
    restart_.start(backoff_.next());
}

void LocalWorker::flush() {
    if (peer_) peer_->flush();
}

void LocalWorker::stop() {
    disconnect();
    exit_watcher_.reset();
    restart_.stop();
    if (!process_.pidfd) return;
    // A stopped worker would keep the next one from locking the spool.
    send_signal(process_.pidfd.get(), SIGCONT);
    await_readable(process_.pidfd.get(), Clock::now() + exit_timeout);
    ::waitpid(process_.pid, nullptr, WNOHANG);
    process_ = {};
}

}  // namespace rmgr
