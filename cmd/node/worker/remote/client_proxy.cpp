#include "cmd/node/worker/remote/client_proxy.hpp"

#include <unistd.h>

#include "cmd/io/socket.hpp"
#include "core/messages/pool.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr {
namespace {

constexpr Duration timeout = std::chrono::seconds{3};
constexpr std::size_t max_waiting = 256;

}  // namespace

ClientProxy::ClientProxy(Loop& loop, UniqueFd listener, bool for_all,
                         std::function<std::string()> last_error)
    : loop_(&loop),
      listener_(std::move(listener)),
      for_all_(for_all),
      last_error_(std::move(last_error)),
      rejected_(loop),
      watcher_(loop, listener_.get(), [this] { accept(); }),
      timeout_(loop, [this] {
          for (UniqueFd& socket : std::exchange(waiting_, {}))
              rejected_.reject(
                  std::move(socket),
                  {ErrorKind::unreachable, "this machine's worker is not connected to its broker",
                   last_error_()});
          watcher_.watch(true, false);
      }) {}

void ClientProxy::open(Peer& broker) {
    broker_ = &broker;
    tunnels_.emplace(*loop_, [this]() -> Link& {
        has_unsent_ = true;
        return broker_->link();
    });
    for (UniqueFd& socket : std::exchange(waiting_, {})) forward(std::move(socket));
}

void ClientProxy::close() {
    tunnels_.reset();
    broker_ = nullptr;
}

void ClientProxy::accept() {
    UniqueFd socket = accept_from(listener_.get());
    if (!socket && errno == EAGAIN) return;
    if (socket && broker_ != nullptr) {
        forward(std::move(socket));
        return;
    }
    // Further clients wait in the kernel's backlog.
    if (!socket || waiting_.size() >= max_waiting) watcher_.watch(false, false);
    if (socket) waiting_.push_back(std::move(socket));
    if (!timeout_.running()) timeout_.start(timeout);
}

void ClientProxy::forward(UniqueFd socket) {
    const uid_t user = peer_of(socket.get()).user;
    if (!for_all_ && user != ::geteuid()) {
        rejected_.reject(std::move(socket),
                         {ErrorKind::refused, "this worker belongs to another user"});
        return;
    }
    if (tunnels_.value().size() >= max_tunnels) {
        rejected_.reject(std::move(socket),
                         {ErrorKind::unreachable,
                          "this machine has too many connections to the broker", "try again"});
        return;
    }
    broker_->link().send(TunnelOpen{++last_id_, user, user_name_of(user)});
    tunnels_.value().add(last_id_, std::move(socket));
    has_unsent_ = true;
}

void ClientProxy::flush() {
    if (broker_ == nullptr || !has_unsent_) return;
    broker_->flush();
    has_unsent_ = tunnels_.value().resume();
}

}  // namespace rmgr
