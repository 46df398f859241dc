#include "cmd/broker/socket_guard.hpp"

#include <unistd.h>

#include "cmd/io/socket.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// A new socket must not appear in a folder that `rm -r` is still emptying.
constexpr Duration repair_delay = 2s;
// The results of the last jobs can be read for this long after their folder has gone.
constexpr Duration result_lifetime = 1h;

}  // namespace

SocketGuard::SocketGuard(Loop& loop, const Instance& instance, Broker& broker)
    : loop_(&loop), instance_(&instance), broker_(&broker), repair_(loop, [this] { repair(); }) {
    // The inotify descriptor should get a lower number than the listener. The kernel closes a dead
    // process's descriptors from the highest down, and takes milliseconds for inotify. Clients that
    // connected meanwhile would reach a dead broker.
    watch();
    if (!instance.shared) abstract_listener_ = listen_at_abstract(instance.socket);
    if (abstract_listener_)
        abstract_watcher_.emplace(loop, abstract_listener_.get(), [this] { accept(); });
    check();
}

void SocketGuard::watch() {
    socket_watcher_.emplace(*loop_, instance_->socket, [this] { check(); });
}

void SocketGuard::check() {
    if (stopped_ || repair_.running() || path_exists(instance_->socket)) return;
    if (!abstract_listener_ || !broker_->has_jobs()) {
        stop();
        return;
    }
    last_busy_ = Clock::now();
    repair_.start(repair_delay);
}

// A client that is not accepted waits until this broker has exited, and then starts the next one.
void SocketGuard::accept() {
    check();
    if (stopped_) return;
    // An abstract socket has no permissions, so anybody can connect.
    if (UniqueFd client = accept_from(abstract_listener_.get());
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
    abstract_watcher_.reset();
    broker_->stop({});
}

}  // namespace rmgr
