#include "cmd/web/server.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/io/socket.hpp"

namespace rmgr::web {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_connections = 256;
constexpr Duration readmission_interval = 1s;
constexpr Duration pause_without_descriptors = 100ms;

}  // namespace

Server::Server(Loop& loop, UniqueFd listener, const Site& site, Duration timeout)
    : loop_(&loop),
      listener_(std::move(listener)),
      watcher_(loop, listener_.get(), [this] { accept(); }),
      accept_again_(loop, [this] { watcher_.watch(true, false); }),
      readmission_(loop, [this] { readmit(); }) {
    reception_.admit = std::bind_front(&Site::admit, &site);
    reception_.answer = std::bind_front(&Site::answer, &site);
    reception_.forget = [this](const Connection& gone) {
        connections_.remove_if([&](const Connection& each) { return &each == &gone; });
    };
    reception_.timeout = timeout;
}

// One in each turn of the loop, so that those before it are heard before they can be displaced.
void Server::accept() {
    UniqueFd socket = accept_from(listener_.get());
    if (!socket) {
        if (errno == EAGAIN) return;
        watcher_.watch(false, false);
        accept_again_.start(pause_without_descriptors);
        return;
    }
    const bool has_room = make_room();
    Connection& connection = connections_.emplace_back(*loop_, std::move(socket), reception_);
    if (!readmission_.running()) readmission_.start(readmission_interval);
    if (has_room) return;
    connection.fail(HttpError{
        503,
        {ErrorKind::refused, fmt::format("{} requests are being served already", most_connections),
         "end some streams, or try again"}});
}

// So those without the token cannot shut its holder out.
bool Server::make_room() {
    while (connections_.size() >= most_connections) {
        const auto idle = std::ranges::find_if(connections_, &Connection::is_idle);
        if (idle == connections_.end()) return false;
        connections_.erase(idle);
    }
    return true;
}

// The token may have been renewed.
void Server::readmit() {
    for (Connection& connection : connections_) connection.readmit();
    if (!connections_.empty()) readmission_.start(readmission_interval);
}

}  // namespace rmgr::web
