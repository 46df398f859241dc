#include "cmd/node/worker/worker_main.hpp"

#include <csignal>

#include "cmd/client/restarter.hpp"
#include "cmd/node/worker/worker.hpp"
#include "core/job/roles.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

constexpr int broker_fd = 3;
constexpr int launcher_fd = 4;

// Runs until the broker has gone or TERM arrives. Returns true if the broker crashed.
bool serve(const std::string& spool, const std::optional<CgroupLayout>& shared) {
    UniqueFd socket = inherit_descriptor(broker_fd);
    const UniqueFd launcher = shared ? inherit_descriptor(launcher_fd) : UniqueFd{};
    prepare_worker_process();
    Loop loop;
    Worker worker{loop, spool, shared, launcher.get()};
    bool was_dismissed = false;
    bool has_crashed = false;
    std::optional<Peer> broker;
    const Callback leave = [&] {
        worker.leave();
        broker.reset();
    };
    broker.emplace(loop, std::move(socket),
                   Peer::Handlers{[&](const Frame& frame) {
                                      was_dismissed = frame.is<ShutdownNotice>();
                                      if (!was_dismissed) worker.on_order(frame);
                                  },
                                  [&](const std::optional<Error>& protocol_error) {
                                      has_crashed = !was_dismissed && !protocol_error;
                                      leave();
                                  }});
    worker.attach_broker(*broker);
    const SignalWatcher terminator{loop, SIGTERM, leave};
    const BeforeWaiting before_waiting{loop, [&] { worker.process_pending(); }};
    loop.run();
    return has_crashed;
}

}  // namespace

int worker_main(std::span<const std::string> arguments) {
    if (arguments.empty()) throw role_misused();
    const auto shared =
        arguments.size() == 2 ? std::optional{from_json<CgroupLayout>(arguments[1])} : std::nullopt;
    const auto start = Clock::now();
    if (serve(arguments[0], shared) && arguments.size() > 2)
        become_restarter(arguments.subspan(1), std::chrono::floor<Duration>(Clock::now() - start));
    return 0;
}

}  // namespace rmgr
