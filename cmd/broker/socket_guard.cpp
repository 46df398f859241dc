#include "cmd/broker/socket_guard.hpp"

#include <unistd.h>

#include "cmd/io/socket.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// A new socket must not appear in a folder that `rm -r` is still emptying.
constexpr Duration repair_delay = 2s;
// How long the results of the last jobs can be read after their folder has gone.
constexpr Duration result_lifetime = 1h;

}  // namespace

SocketGuard::SocketGuard(Loop& loop, const Instance& instance, Broker& broker)
    : loop_(&loop), instance_(&instance), broker_(&broker), repair_(loop, [this] { repair(); }) {
    // Its inotify descriptor should get a lower number than the listener. The kernel closes a dead
    // process's descriptors from the top, and takes milliseconds over that one. Clients that
    // connected meanwhile would reach a dead broker.
    watch();
    if (!instance.shared) spare_ = listen_at_abstract(instance.socket);
    if (spare_) spare_watcher_.emplace(loop, spare_.get(), [this] { accept(); });
    check();
}

void SocketGuard::watch() {
    socket_watcher_.emplace(*loop_, instance_->socket, [this] { check(); });
}

void SocketGuard::check() {
    if (stopped_ || repair_.running() || path_exists(instance_->socket)) return;
    if (!spare_ || !broker_->has_jobs()) {
        stop();
        return;
    }
    last_busy_ = Clock::now();
    repair_.start(repair_delay);
}

// A client that is not accepted waits until we have exited, and then starts the next broker.
void SocketGuard::accept() {
    check();
    if (stopped_) return;
    // An abstract socket has no permissions, so anybody can connect.
    if (UniqueFd client = accept_from(spare_.get());
        client && peer_of(client.get()).user == ::geteuid())
        broker_->adopt_client(std::move(client));
}

void SocketGuard::repair() {
    if (broker_->has_jobs()) last_busy_ = Clock::now();
    if (Clock::now() - last_busy_ > result_lifetime) {
        stop();
    } else if (path_exists(instance_->socket) || broker_->listen_again()) {
        watch();
    } else {
        repair_.start(repair_delay);
    }
}

void SocketGuard::stop() {
    stopped_ = true;
    spare_watcher_.reset();
    broker_->stop({});
}

}  // namespace rmgr
