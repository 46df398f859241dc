#include "cmd/client/broker_start.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <array>

#include "cmd/wire/link.hpp"
#include "cmd/wire/messages.hpp"
#include "cmd/wire/socket.hpp"
#include "exec/daemon.hpp"

namespace rmgr {

bool start_broker(const Instance& instance, bool launching) {
    std::vector<std::string> arguments{std::string{broker_role}, instance.state, instance.config};
    if (!launching) arguments.emplace_back(no_launches_flag);
    // On a full disk there may be no log, and the broker must still get to say what is wrong.
    const UniqueFd log{
        ::open(instance.broker_log().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
    auto [ours, theirs] = socket_pair();
    const Child child = spawn_self(arguments, std::array{-1, log.get(), log.get(), theirs.get()});
    theirs.reset();
    ::waitpid(child.pid, nullptr, 0);  // it leaves at once, and its own child is the broker

    Link link{std::move(ours)};
    for (;;) {
        pollfd readable{.fd = link.fd(), .events = POLLIN};
        ::poll(&readable, 1, -1);
        const bool open = link.fill();
        if (const auto frame = link.next()) {
            if (frame->is<message::Failure>()) throw frame->as<message::Failure>().error();
            return true;
        }
        if (!open) return false;
    }
}

}  // namespace rmgr
