#include "cmd/client/broker_start.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "cmd/io/link.hpp"
#include "cmd/io/socket.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "core/messages/instance.hpp"
#include "exec/process/children.hpp"

namespace rmgr {

bool start_broker(const Instance& instance, const BrokerStart& how) {
    std::vector<std::string> arguments{std::string{broker_role}, instance.state, instance.config,
                                       std::to_string(how.revivals)};
    if (!how.launching) arguments.emplace_back(no_launches_flag);
    // The log may fail to open on a full disk. The broker must still start, to report that problem.
    const UniqueFd log{
        ::open(instance.broker_log().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
    auto [ours, theirs] = socket_pair();
    const Child child = spawn_self(arguments, std::array{-1, log.get(), log.get(), theirs.get()});
    theirs.reset();
    ::waitpid(child.pid, nullptr, 0);  // The child exits at once, and its own child is the broker.

    Link link{std::move(ours)};
    const auto frame = await_frame(link);
    if (!frame) return false;
    if (frame->is<message::Failure>()) throw frame->as<message::Failure>().error();
    if (const auto notice = frame->as<Ready>().notice)
        write_all(STDERR_FILENO, fmt::format("rmgr: {}\n", *notice));
    return true;
}

UniqueFd claim_instance(const Instance& instance) {
    using namespace std::chrono_literals;
    const auto give_up = Clock::now() + 30s;
    for (;;) {
        // A broker whose folder was deleted holds a lock that no other process can see.
        if (connect_to_abstract(instance.socket)) return {};
        if (UniqueFd lock = lock_file(instance.broker_lock(), false)) return lock;
        if (connect_to(instance.socket)) return {};
        if (Clock::now() > give_up) {
            throw Error{ErrorKind::unreachable,
                        fmt::format("a broker holds {} but does not answer",
                                    printable(instance.broker_lock())),
                        "if it runs on another machine, give each machine its own RM_HOME"};
        }
        std::this_thread::sleep_for(5ms);
    }
}

}  // namespace rmgr
