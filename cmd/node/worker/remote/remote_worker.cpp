#include "cmd/node/worker/remote/remote_worker.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cmd/api/config/config_file.hpp"
#include "cmd/client/broker_start.hpp"
#include "cmd/client/system_start.hpp"
#include "cmd/io/socket.hpp"
#include "cmd/node/worker/remote/broker_connector.hpp"
#include "cmd/node/worker/remote/client_proxy.hpp"
#include "cmd/node/worker/remote/pilot_lifetime.hpp"
#include "cmd/node/worker/worker.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "exec/process/priority.hpp"
#include "exec/process/self.hpp"
#include "exec/system/ownership.hpp"
#include "exec/system/systemd.hpp"

namespace rmgr {
namespace {

// `rmgr doctor` compares these accounts with those of the broker's machine.
std::vector<std::string> allowed_accounts(const launcher::Allowed& allowed) {
    const auto is_allowed = [&](uid_t user) { return user != 0 && user != allowed.service; };
    std::vector<std::string> accounts;
    for (const auto& [name, id] : list_users(is_allowed))
        accounts.push_back(fmt::format("{}:{}", name, id));
    return accounts;
}

BrokerConnector::Options options_for(const Instance& instance, const JoinOptions& join,
                                     const Config& config, const PrivilegedSetup* system) {
    if (join.token) join.token->save(instance);
    const JoinToken token = JoinToken::load(instance);
    const std::string secret_file = instance.state + "/secret";
    // Each broker gets its own secret, so that another broker cannot learn the one that identifies
    // us.
    if (!read_file(secret_file).value_or("").starts_with(token.public_key))
        provide_file(secret_file, token.public_key + random_hex(16), 0600);
    WorkerInfo introduction{std::string{version()}, user_name_of(::geteuid()), system != nullptr,
                            instance.socket, settings_of(config)};
    join.adjust(introduction.settings);
    if (system != nullptr) introduction.accounts = allowed_accounts(system->allowed);
    introduction.host = host_name();
    introduction.opens_scripts = true;
    if (join.pilot) introduction.life = join.pilot->life;
    std::vector<Address> addresses(join.addresses.size());
    std::ranges::transform(join.addresses, addresses.begin(), Address::parse);
    return {addresses,
            token,
            {protocol_version, oldest_protocol_version, join.name, token.secret,
             read_file(secret_file).value(), std::move(introduction)},
            instance.spool(),
            instance.state + "/joined",
            join.pilot ? join.pilot->began : Clock::now()};
}

void serve(const Instance& instance, const JoinOptions& join, const Config& config,
           PrivilegedSetup* system) {
    BrokerConnector::Options options = options_for(instance, join, config, system);
    sha256_of({});  // reports a missing OpenSSL at once
    prepare_worker_process();
    Loop loop;
    Worker worker{loop, instance.spool(),
                  system != nullptr ? std::optional{system->cgroup} : std::nullopt,
                  system != nullptr ? system->launcher.get() : -1};
    worker.offer(options.join.introduction.settings.offer);
    std::optional<BrokerConnector> connector;
    ClientProxy proxy{
        loop, system != nullptr ? std::move(system->listener) : listen_at(instance.socket),
        system != nullptr, [&] { return connector ? connector->last_error() : "it is stopping"; }};
    std::optional<Error> failure;
    bool is_removed = false;
    std::optional<PilotLifetime> pilot;
    const auto give_up = [&](const Error& error) {
        // Removal from the pool is the normal way for a pilot to end.
        if (!pilot || !is_removed) failure = error;
        worker.leave();
    };
    const Callback on_lost = [&] {
        proxy.close();
        worker.detach_broker();
        if (pilot) pilot->on_lost();
    };
    const auto joined = [&](Peer& broker) {
        worker.attach_broker(broker);
        proxy.open(broker);
        if (pilot) pilot->on_joined();
    };
    const auto handle_order = [&](const Frame& frame) {
        if (!proxy.take(frame)) worker.on_order(frame);
    };
    const Callback removed = [&] {
        is_removed = true;
        JoinToken::forget(instance);
    };
    connector.emplace(loop, std::move(options),
                      BrokerConnector::Handlers{joined, handle_order, on_lost, give_up, removed});
    const Callback leave = [&] {
        on_lost();
        connector.reset();
        worker.leave();
    };
    const Callback on_unreachable = [&] {
        if (connector) failure = Error{ErrorKind::unreachable, connector->last_error()};
        leave();
    };
    if (join.pilot)
        pilot.emplace(loop, *join.pilot, instance, worker,
                      PilotLifetime::Handlers{leave, on_unreachable});
    const Callback stop = [&] { pilot ? pilot->start_draining() : leave(); };
    const SignalWatcher terminate{loop, SIGTERM, stop};
    const SignalWatcher interrupt{loop, SIGINT, stop};
    // The pilot supervisor has blocked TERM until now.
    sigset_t term{};
    ::sigaddset(&term, SIGTERM);
    ::pthread_sigmask(SIG_UNBLOCK, &term, nullptr);
    std::optional<FdWatcher> launcher;
    if (system != nullptr) {
        launcher.emplace(loop, system->launcher.get(), [] {
            throw Error{ErrorKind::system, "the launcher has died, and only root can start another",
                        "running jobs continue"};
        });
    }
    const BeforeWaiting before_waiting{loop, [&] {
                                           worker.process_pending();
                                           proxy.flush();
                                           if (pilot) pilot->process_pending();
                                       }};
    notify_readiness();
    loop.run();
    on_lost();
    if (failure) throw Error{*failure};
}

Error already_running(const Instance& instance) {
    return {
        ErrorKind::refused,
        fmt::format("a worker or a broker is already running at {}", printable(instance.socket)),
        instance.shared ? "'rmgr stop' ends it, and leaves its jobs running"
                        : "to start a second worker, give it another --name"};
}

}  // namespace

int run_worker(const Instance& own, const JoinOptions& join) {
    const Config config = load_config(own);
    const std::string folder = fmt::format("{}/workers/{}", own.state, join.name);
    const Instance instance{folder, own.config, folder + "/socket"};
    {
        const PrivateFiles private_files;
        prepare_state(own);
        prepare_state(instance);
    }
    const UniqueFd lock = claim_instance(instance);
    if (!lock) throw already_running(instance);
    lift_soft_limits();
    reset_priority();
    serve(instance, join, config, nullptr);
    return 0;
}

void run_pilot_worker(const Instance& instance, const JoinOptions& join) {
    serve(instance, join, Config{}, nullptr);
}

int run_system_worker(const Instance& instance, const SystemOptions& options,
                      const JoinOptions& join) {
    std::optional<PrivilegedSetup> setup = hand_over_from_root(instance, options);
    if (!setup) throw already_running(instance);
    serve(instance, join, load_trusted_config(instance, ::geteuid()), &*setup);
    setup->dismiss_launcher();
    return 0;
}

}  // namespace rmgr
