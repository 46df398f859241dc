// How a process becomes the one broker of an instance.
#include "cmd/broker/broker_main.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "cmd/api/config/config_file.hpp"
#include "cmd/broker/broker.hpp"
#include "cmd/broker/socket_guard.hpp"
#include "cmd/client/broker_start.hpp"
#include "cmd/client/given_hardware.hpp"
#include "cmd/client/restarter.hpp"
#include "cmd/io/log.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "exec/cgroup/scope.hpp"
#include "exec/process/priority.hpp"
#include "exec/process/self.hpp"
#include "exec/system/systemd.hpp"

namespace rmgr {
namespace {

using OnReady = std::function<void(const Ready&)>;

// A broken config must not keep the user from cancelling jobs.
Config config_to_cancel(const Instance& instance) {
    try {
        return load_config(instance);
    } catch (const Error&) {
        Config config;
        // Nothing is pruned, because the user's limits may be wider than the default ones.
        config.history = {.max_age = {}, .max_jobs = 0, .max_logs = 0, .max_database = 0};
        return config;
    }
}

void prepare_process() {
    ::umask(077);
    // A closed pipe or a limit on file size is an error to report, and must not kill the broker.
    (void)std::signal(SIGPIPE, SIG_IGN);
    (void)std::signal(SIGXFSZ, SIG_IGN);
    (void)std::signal(SIGCHLD, SIG_DFL);
}

void run_until_stopped(Broker::Options options, const OnReady& ready) {
    const Instance instance = options.instance;
    make_directories(instance.logs(), 0700);

    Loop loop;
    std::optional<SocketGuard> socket_guard;
    std::optional<FdWatcher> launcher_watcher;
    std::optional<Broker> broker;
    const Callback stop = [&] { broker->stop({}); };
    // systemd begins a restart with SIGTERM, and waiting clients should wait for the next broker.
    const SignalWatcher terminate{loop, SIGTERM,
                                  [&] { broker->stop({.restarting = instance.shared}); }};
    const SignalWatcher interrupt{loop, SIGINT, stop};
    options.ready = [&] {
        ready({broker->notice()});
        socket_guard.emplace(loop, instance, *broker);
    };
    if (options.system != nullptr) {
        launcher_watcher.emplace(loop, options.system->launcher.get(), [] {
            throw Error{
                ErrorKind::system, "the launcher has died, and only root can start another",
                "running jobs are not affected; run 'rmgr start' to continue with the queue"};
        });
    }
    broker.emplace(loop, std::move(options));
    loop.run();
    if (socket_guard && !socket_guard->has_stopped_broker()) socket_guard.reset();
    broker->shut_down();
}

// Returns false if another broker is already serving the instance.
bool serve(const Instance& instance, bool starts_jobs, const std::vector<std::string>& restarter,
           const OnReady& ready, const std::optional<std::string>& listen = {}) {
    prepare_process();
    const Config config = starts_jobs ? load_config(instance) : config_to_cancel(instance);
    prepare_state(instance);
    const UniqueFd lock = claim_instance(instance);
    if (!lock) return false;
    choose_hardware(instance, !restarter.empty());
    run_until_stopped({instance, config, starts_jobs, restarter, {}, listen}, ready);
    return true;
}

Error already_running(const Instance& instance) {
    return {ErrorKind::refused,
            fmt::format("a broker is already running at {}", printable(instance.socket)),
            "'rmgr stop' stops it, and leaves its jobs running"};
}

}  // namespace

int run_system_broker(const Instance& instance, const SystemOptions& options,
                      const std::optional<std::string>& listen) {
    std::optional<PrivilegedSetup> setup = hand_over_from_root(instance, options);
    if (!setup) throw already_running(instance);
    set_process_name("rmgr-broker");
    prepare_process();
    run_until_stopped({.instance = instance,
                       .config = load_trusted_config(instance, ::geteuid()),
                       .listen = listen,
                       .system = &*setup},
                      [&](const Ready&) {
                          log_line("listening at " + printable(instance.socket));
                          notify_readiness();
                      });
    setup->dismiss_launcher();
    return 0;
}

int run_broker(const Instance& instance, const std::optional<std::string>& listen) {
    if (instance.shared) {
        throw Error{ErrorKind::usage,
                    fmt::format("the instance at {} is a shared one", printable(instance.socket)),
                    "root starts its broker with --system; for a broker of your own, add "
                    "--instance personal"};
    }
    std::vector<std::string> arguments{"broker", "--instance", instance.state};
    if (!instance.config.starts_with(instance.state)) arguments.back() = "personal";
    if (listen) arguments.insert(arguments.end(), {"--listen", *listen});
    prepare_own_cgroup(arguments);
    lift_soft_limits();
    const OnReady ready = [&](const Ready&) {
        log_line("listening at " + printable(instance.socket));
    };
    // A foreground broker has no restarter, because whatever runs it decides whether it runs again.
    if (serve(instance, true, {}, ready, listen)) return 0;
    throw already_running(instance);
}

int broker_main(std::span<const std::string> arguments) {
    if (arguments.size() < 3) throw role_misused();
    std::vector<std::string> own_arguments{std::string{broker_role}};
    own_arguments.insert(own_arguments.end(), arguments.begin(), arguments.end());
    prepare_own_cgroup(own_arguments);
    // Otherwise the broker would be a child of the client, which may live long and never reap it.
    if (::fork() > 0) ::_exit(0);
    ::setsid();
    // The instance must not inherit the limits and priority of whichever command happened to start
    // it.
    lift_soft_limits();
    reset_priority();
    set_process_name("rmgr-broker");
    ::fcntl(readiness_fd, F_SETFD, FD_CLOEXEC);

    std::optional<Link> starter{UniqueFd{readiness_fd}};
    const auto tell_starter = [&](const auto& message) {
        if (!starter) return;
        starter->send(message);
        starter->flush();
        starter.reset();
    };
    try {
        const Instance instance{arguments[0], arguments[1], arguments[0] + "/socket"};
        const bool starts_jobs = arguments.back() != no_launches_flag;
        const auto restarter =
            starts_jobs ? restarter_arguments(instance, parse_integer(arguments[2]).value_or(0))
                        : std::vector<std::string>{};
        if (!serve(instance, starts_jobs, restarter, tell_starter)) tell_starter(Ready{});
        return 0;
    } catch (const Error& error) {
        log_line(error.line());
        tell_starter(message::Failure::from(error));
        return 1;
    }
}

}  // namespace rmgr
