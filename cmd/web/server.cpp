// Accepts HTTP connections, closes idle ones to make room, and checks tokens again.
#include "cmd/web/server.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/io/socket.hpp"

namespace rmgr::web {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_connections = 256;
constexpr Duration readmission_interval = 1s;
constexpr Duration pause_without_descriptors = 100ms;

}  // namespace

Server::Server(Loop& loop, UniqueFd listener, const Site& site, Duration timeout)
    : loop_(&loop),
      listener_(std::move(listener)),
      timeout_(timeout),
      watcher_(loop, listener_.get(), [this] { accept(); }),
      accept_again_(loop, [this] { watcher_.watch(true, false); }),
      readmission_(loop, [this] { readmit(); }) {
    handlers_.admit = std::bind_front(&Site::admit, &site);
    handlers_.answer = std::bind_front(&Site::answer, &site);
    handlers_.closed = [this](const Connection& gone) {
        connections_.remove_if([&](const Connection& each) { return &each == &gone; });
    };
}

// Only one connection is accepted in each turn of the loop, so that earlier ones are read before
// they can be closed as idle.
void Server::accept() {
    UniqueFd socket = accept_from(listener_.get());
    if (!socket) {
        if (errno == EAGAIN) return;
        watcher_.watch(false, false);
        accept_again_.start(pause_without_descriptors);
        return;
    }
    const bool has_room = make_room();
    Connection& connection =
        connections_.emplace_back(*loop_, std::move(socket), handlers_, timeout_);
    if (!readmission_.running()) readmission_.start(readmission_interval);
    if (has_room) return;
    connection.fail(
        HttpError{503,
                  {ErrorKind::refused,
                   fmt::format("the server is already handling {} requests", max_connections),
                   "close some streams, or try again later"}});
}

// Idle connections are closed, so that clients without the token cannot lock out its holder.
bool Server::make_room() {
    while (connections_.size() >= max_connections) {
        const auto idle = std::ranges::find_if(connections_, &Connection::is_idle);
        if (idle == connections_.end()) return false;
        connections_.erase(idle);
    }
    return true;
}

// Running requests are checked again, because the token may have been renewed.
void Server::readmit() {
    for (Connection& connection : connections_) connection.readmit();
    if (!connections_.empty()) readmission_.start(readmission_interval);
}

}  // namespace rmgr::web
