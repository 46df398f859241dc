#include "cmd/node/worker/joined/doorway.hpp"

#include <unistd.h>

#include "cmd/io/socket.hpp"
#include "core/messages/pool.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr {
namespace {

constexpr Duration patience = std::chrono::seconds{3};
constexpr std::size_t most_waiting = 256;

}  // namespace

Doorway::Doorway(Loop& loop, UniqueFd listener, bool for_all, std::function<std::string()> trouble)
    : loop_(&loop),
      listener_(std::move(listener)),
      for_all_(for_all),
      trouble_(std::move(trouble)),
      rebuffs_(loop),
      watcher_(loop, listener_.get(), [this] { accept(); }),
      patience_(loop, [this] {
          for (UniqueFd& socket : std::exchange(waiting_, {}))
              rebuffs_.turn_away(
                  std::move(socket),
                  {ErrorKind::unreachable, "this machine's worker has no broker", trouble_()});
          watcher_.watch(true, false);
      }) {}

void Doorway::open(Peer& broker) {
    broker_ = &broker;
    tunnels_.emplace(*loop_, [this]() -> Link& {
        has_news_ = true;
        return broker_->link();
    });
    for (UniqueFd& socket : std::exchange(waiting_, {})) let_through(std::move(socket));
}

void Doorway::close() {
    tunnels_.reset();
    broker_ = nullptr;
}

void Doorway::accept() {
    UniqueFd socket = accept_from(listener_.get());
    if (!socket && errno == EAGAIN) return;
    if (socket && broker_ != nullptr) {
        let_through(std::move(socket));
        return;
    }
    // The rest wait in the kernel's backlog.
    if (!socket || waiting_.size() >= most_waiting) watcher_.watch(false, false);
    if (socket) waiting_.push_back(std::move(socket));
    if (!patience_.running()) patience_.start(patience);
}

void Doorway::let_through(UniqueFd socket) {
    const uid_t user = peer_of(socket.get()).user;
    if (!for_all_ && user != ::geteuid()) {
        rebuffs_.turn_away(std::move(socket),
                           {ErrorKind::refused, "this worker is another user's"});
        return;
    }
    if (tunnels_.value().size() >= most_tunnels) {
        rebuffs_.turn_away(std::move(socket),
                           {ErrorKind::unreachable,
                            "this machine has too many connections to the broker", "try again"});
        return;
    }
    broker_->link().send(TunnelOpen{++last_id_, user, user_name_of(user)});
    tunnels_.value().add(last_id_, std::move(socket));
    has_news_ = true;
}

void Doorway::flush() {
    if (broker_ == nullptr || !has_news_) return;
    broker_->flush();
    has_news_ = tunnels_.value().resume();
}

}  // namespace rmgr
