#include "cmd/broker/clients.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "cmd/wire/socket.hpp"
#include "core/version.hpp"
#include "exec/process_identity.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// A client that has left this much unread is dropped.
constexpr std::size_t most_unsent = 2 * largest_frame;
constexpr Duration pause_without_descriptors = 100ms;

}  // namespace

Clients::Clients(Loop& loop, Handlers handlers)
    : loop_(&loop), handlers_(std::move(handlers)), accept_again_(loop, [this] {
          if (listener_watcher_) listener_watcher_->watch(true, false);
      }) {}

void Clients::listen(const std::string& path) {
    listener_ = listen_at(path);
    listener_watcher_.emplace(*loop_, listener_.get(), [this] { accept(); });
}

void Clients::stop_listening() {
    listener_watcher_.reset();
    listener_.reset();
}

std::optional<ProcessIdentity> Clients::process_of(ClientId id) const {
    const auto found = sessions_.find(id);
    if (found == sessions_.end()) return std::nullopt;
    return identify(peer_of(found->second.peer->link().fd()).pid);
}

bool Clients::is_swamped(const Session& session) {
    return session.peer->link().unsent() > most_unsent;
}

void Clients::accept() {
    for (;;) {
        UniqueFd socket = accept_from(listener_.get());
        if (!socket) break;
        // The socket's mode keeps others out, except root, whose jobs would run as the owner.
        if (peer_of(socket.get()).user != ::geteuid()) {
            Link link{std::move(socket)};
            link.send(message::Failure{ErrorKind::refused, "this instance is another user's",
                                       "only its owner can use it"});
            link.flush();
            continue;
        }
        const ClientId id = ++last_id_;
        sessions_[id].peer = std::make_unique<Peer>(
            *loop_, std::move(socket),
            Peer::Handlers{[this, id](const Frame& frame) { on_frame(id, frame); },
                           [this, id](const auto& nonsense) { close(id, nonsense); }});
    }
    if (errno != EAGAIN && listener_watcher_) {
        // Out of descriptors: the rest wait in the kernel's backlog.
        listener_watcher_->watch(false, false);
        accept_again_.start(pause_without_descriptors);
    }
}

void Clients::on_frame(ClientId id, const Frame& frame) {
    const Caller caller{id, frame.ref()};
    Session& session = sessions_.at(id);
    try {
        if (frame.is<message::Hello>()) {
            session.protocol = frame.as<message::Hello>().protocol;
            session.greeted = true;
            send(caller, message::Hello{protocol_version, std::string{version()}});
            return;
        }
        if (!session.greeted) {
            throw Error{ErrorKind::protocol, "the first message must be hello"};
        }
        if (session.protocol != protocol_version && !frame.is<message::Stop>()) {
            throw Error{ErrorKind::protocol,
                        fmt::format("this client speaks protocol {}, and the broker (rmgr {}) "
                                    "speaks {}",
                                    session.protocol, version(), protocol_version),
                        "run 'rmgr restart' with the newer rmgr; no job is disturbed"};
        }
        handlers_.request(caller, frame);
    } catch (const Error& error) {
        refuse(caller, error);
    }
}

void Clients::close(ClientId id, const std::optional<Error>& nonsense) {
    if (nonsense) refuse({id}, *nonsense);
    sessions_.at(id).peer->flush();
    sessions_.erase(id);
    handlers_.gone(id);
}

void Clients::flush() {
    for (const ClientId id : std::exchange(unflushed_, {})) {
        const auto found = sessions_.find(id);
        if (found == sessions_.end()) continue;
        if (is_swamped(found->second)) {
            close(id, std::nullopt);
        } else {
            found->second.peer->flush();
        }
    }
}

void Clients::say_goodbye(const message::Goodbye& goodbye) {
    for (auto& [id, session] : sessions_) session.peer->send(goodbye);
}

}  // namespace rmgr
