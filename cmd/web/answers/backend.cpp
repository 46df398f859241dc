#include "cmd/web/answers/backend.hpp"

#include <fcntl.h>

#include "cmd/client/client.hpp"
#include "cmd/client/nested.hpp"
#include "cmd/client/restarter.hpp"
#include "core/job/roles.hpp"

namespace rmgr::web {

Backend::Backend(Loop& loop, std::optional<std::string> option, Duration timeout)
    : loop_(&loop),
      option_(std::move(option)),
      instance_(find_instance(option_)),
      timeout_(timeout),
      helpers_(loop) {
    require_local_socket(instance_);
}

// A Client verifies who listens on the socket. It has sent nothing yet when we take the socket
// over.
UniqueFd Backend::connect() {
    Client client{instance_, Client::Start::never};
    if (!client.try_connect() && client.has_crashed()) {
        restart_broker();
        return {};
    }
    UniqueFd socket{::fcntl(client.link().fd(), F_DUPFD_CLOEXEC, 0)};
    if (!socket) throw system_failure("cannot connect to the broker");
    return socket;
}

// The broker's worker also restarts it, but the worker may have died too.
void Backend::restart_broker() {
    using namespace std::chrono_literals;
    if (instance_.borrowed || Clock::now() < next_restart_) return;
    next_restart_ = Clock::now() + 10s;
    std::vector<std::string> arguments = restarter_arguments(instance_, 1);
    arguments.emplace(arguments.begin(), restarter_role);
    helpers_.start(arguments, std::array{-1, -1, -1});
}

}  // namespace rmgr::web
