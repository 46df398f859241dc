#include "cmd/node/worker/worker_main.hpp"

#include <fcntl.h>

#include <csignal>

#include "cmd/client/restarter.hpp"
#include "cmd/node/worker/node_discovery.hpp"

namespace rmgr {
namespace {

constexpr int broker_fd = 3;
constexpr int launcher_fd = 4;

// Until the broker has gone, or TERM has come. True if the broker crashed.
bool serve(const std::string& folder, const std::optional<CgroupLayout>& shared = {}) {
    prepare_worker_process();
    Loop loop;
    Station station{loop, folder, shared, shared ? launcher_fd : -1};
    Worker& worker = station.worker();
    bool expected = false;
    bool orphaned = false;
    std::optional<Peer> broker;
    const Callback leave = [&] {
        worker.leave();
        broker.reset();
    };
    broker.emplace(loop, UniqueFd{broker_fd},
                   Peer::Handlers{[&](const Frame& frame) {
                                      expected = frame.is<Dismissal>();
                                      if (!expected) worker.on_order(frame);
                                  },
                                  [&](const std::optional<Error>& protocol_error) {
                                      orphaned = !expected && !protocol_error;
                                      leave();
                                  }});
    worker.attach_broker(*broker);
    const SignalWatcher terminator{loop, SIGTERM, leave};
    const BeforeWaiting settler{loop, [&] { worker.process_pending(); }};
    loop.run();
    return orphaned;
}

}  // namespace

int worker_main(std::span<const std::string> arguments) {
    if (arguments.empty() || ::fcntl(broker_fd, F_SETFD, FD_CLOEXEC) != 0) {
        throw Error{ErrorKind::usage, "only a broker can start a worker"};
    }
    const auto start = Clock::now();
    if (serve(arguments[0]) && arguments.size() > 1) {
        become_restarter(arguments.subspan(1), std::chrono::floor<Duration>(Clock::now() - start));
    }
    return 0;
}

int shared_worker_main(std::span<const std::string> arguments) {
    if (arguments.size() != 2 || ::fcntl(broker_fd, F_SETFD, FD_CLOEXEC) != 0 ||
        ::fcntl(launcher_fd, F_SETFD, FD_CLOEXEC) != 0) {
        throw Error{ErrorKind::usage, "only a broker can start a worker"};
    }
    serve(arguments[0], from_json<CgroupLayout>(arguments[1]));
    return 0;
}

}  // namespace rmgr
