// Becoming the one broker of an instance.
#include "cmd/broker/broker_main.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "cmd/broker/broker.hpp"
#include "cmd/broker/log.hpp"
#include "cmd/wire/socket.hpp"
#include "core/text.hpp"
#include "core/version.hpp"
#include "exec/cgroup_scope.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr Duration lock_patience = 30s;

// Empty if another broker is serving. One that holds the lock and has no socket is starting or
// stopping, and is waited for.
UniqueFd claim(const Instance& instance) {
    const auto give_up = Clock::now() + lock_patience;
    for (;;) {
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

// False if another broker is serving.
bool serve(const Instance& instance, bool launching, Callback ready) {
    ::umask(077);
    // A reader that has gone, or a limit on file size, is an error to report and no reason to die.
    (void)std::signal(SIGPIPE, SIG_IGN);
    (void)std::signal(SIGXFSZ, SIG_IGN);
    (void)std::signal(SIGCHLD, SIG_DFL);
    raise_open_file_limit();
    const Config config = load_config(instance.config);
    prepare_state(instance);
    const UniqueFd lock = claim(instance);
    if (!lock) return false;
    make_directories(instance.logs(), 0700);

    Loop loop;
    std::optional<PathWatcher> socket_watcher;
    std::optional<Broker> broker;
    const Callback stop = [&] { broker->stop({}); };
    const SignalWatcher terminate{loop, SIGTERM, stop};
    const SignalWatcher interrupt{loop, SIGINT, stop};
    broker.emplace(loop, Broker::Options{instance, config, launching, [&] {
                                             ready();
                                             // With its socket deleted nobody could reach this
                                             // broker, or start another.
                                             socket_watcher.emplace(loop, instance.socket, [&] {
                                                 if (::access(instance.socket.c_str(), F_OK) != 0)
                                                     stop();
                                             });
                                         }});
    loop.run();
    broker->shut_down();
    return true;
}

}  // namespace

int run_broker(const Instance& instance) {
    std::vector<std::string> arguments{"broker", "--instance", instance.state};
    if (!instance.config.starts_with(instance.state)) arguments.back() = "personal";
    prepare_own_cgroup(arguments);
    if (serve(instance, true, [&] { log_line("listening at " + printable(instance.socket)); }))
        return 0;
    throw Error{ErrorKind::refused,
                fmt::format("a broker is already running at {}", printable(instance.socket)),
                "'rmgr stop' ends it, and leaves its jobs running"};
}

int broker_main(std::span<const std::string> arguments) {
    if (arguments.size() < 2) throw Error{ErrorKind::usage, "this role is for rmgr's own use"};
    std::vector<std::string> again{std::string{broker_role}};
    again.insert(again.end(), arguments.begin(), arguments.end());
    prepare_own_cgroup(again);
    // Otherwise we would be a child of the client, which may live long and never reap us.
    if (::fork() > 0) ::_exit(0);
    ::setsid();
    set_process_name("rmgr-broker");
    ::fcntl(readiness_fd, F_SETFD, FD_CLOEXEC);

    std::optional<Link> starter{UniqueFd{readiness_fd}};
    const auto tell_starter = [&](const auto& message) {
        if (!starter) return;
        starter->send(message);
        starter->flush();
        starter.reset();
    };
    const Callback ready = [&] {
        tell_starter(message::Hello{protocol_version, std::string{version()}});
    };
    try {
        const Instance instance{arguments[0], arguments[1], arguments[0] + "/socket"};
        if (!serve(instance, arguments.back() != no_launches_flag, ready)) ready();
        return 0;
    } catch (const Error& error) {
        log_line(error.line());
        tell_starter(message::Failure::from(error));
        return 1;
    }
}

}  // namespace rmgr
