#include "cmd/node/worker/joined/joined_worker.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cmd/api/config/config_file.hpp"
#include "cmd/client/broker_start.hpp"
#include "cmd/client/system_start.hpp"
#include "cmd/io/socket.hpp"
#include "cmd/node/worker/joined/doorway.hpp"
#include "cmd/node/worker/joined/membership.hpp"
#include "cmd/node/worker/joined/stint_watch.hpp"
#include "cmd/node/worker/station.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "exec/process/priority.hpp"
#include "exec/process/self.hpp"
#include "exec/system/ownership.hpp"
#include "exec/systemd.hpp"

namespace rmgr {
namespace {

// For `doctor`, which compares them with the broker's.
std::vector<std::string> allowed_accounts(const launcher::Allowed& allowed) {
    const auto is_allowed = [&](uid_t user) { return user != 0 && user != allowed.service; };
    std::vector<std::string> accounts;
    for (const auto& [name, id] : list_users(is_allowed))
        accounts.push_back(fmt::format("{}:{}", name, id));
    return accounts;
}

Membership::Options options_for(const Instance& instance, const JoinPlan& plan,
                                const Config& config, const Inheritance* system) {
    if (plan.token) plan.token->save(instance);
    const JoinToken token = JoinToken::load(instance);
    const std::string secret_file = instance.state + "/secret";
    // Another broker must not learn the secret by which this one knows us.
    if (!read_file(secret_file).value_or("").starts_with(token.public_key))
        provide_file(secret_file, token.public_key + random_hex(16), 0600);
    Introduction introduction{std::string{version()}, user_name_of(::geteuid()), system != nullptr,
                              instance.socket, settings_of(config)};
    plan.adjust(introduction.settings);
    if (system != nullptr) introduction.accounts = allowed_accounts(system->allowed);
    introduction.host = host_name();
    introduction.opens_scripts = true;
    if (plan.stint) introduction.life = plan.stint->life;
    std::vector<Address> addresses(plan.addresses.size());
    std::ranges::transform(plan.addresses, addresses.begin(), Address::parse);
    return {addresses,
            token,
            {protocol_version, oldest_protocol_version, plan.name, token.secret,
             read_file(secret_file).value(), std::move(introduction)},
            instance.spool(),
            instance.state + "/joined",
            plan.stint ? plan.stint->began : Clock::now()};
}

void serve(const Instance& instance, const JoinPlan& plan, const Config& config,
           Inheritance* system) {
    Membership::Options options = options_for(instance, plan, config, system);
    sha256_of({});  // so that a missing library is said at once
    prepare_worker_process();
    Loop loop;
    Station station{loop, instance.spool(),
                    system != nullptr ? std::optional{system->cgroup} : std::nullopt,
                    system != nullptr ? system->launcher.get() : -1};
    Worker& worker = station.worker();
    worker.offer(options.join.introduction.settings.offer);
    std::optional<Membership> membership;
    Doorway doorway{
        loop, system != nullptr ? std::move(system->listener) : listen_at(instance.socket),
        system != nullptr, [&] { return membership ? membership->trouble() : "it is stopping"; }};
    std::optional<Error> failure;
    bool is_removed = false;
    std::optional<StintWatch> stint;
    const auto give_up = [&](const Error& error) {
        // That is how a guest is told that it may go.
        if (!stint || !is_removed) failure = error;
        worker.leave();
    };
    const Callback lose = [&] {
        doorway.close();
        worker.lose_broker();
        if (stint) stint->on_lost();
    };
    const auto joined = [&](Peer& broker) {
        worker.meet_broker(broker);
        doorway.open(broker);
        if (stint) stint->on_joined();
    };
    const auto obey = [&](const Frame& frame) {
        if (!doorway.take(frame)) worker.on_order(frame);
    };
    const Callback removed = [&] {
        is_removed = true;
        JoinToken::forget(instance);
    };
    membership.emplace(loop, std::move(options),
                       Membership::Handlers{joined, obey, lose, give_up, removed});
    const Callback leave = [&] {
        lose();
        membership.reset();
        worker.leave();
    };
    const Callback find_no_broker = [&] {
        if (membership) failure = Error{ErrorKind::unreachable, membership->trouble()};
        leave();
    };
    if (plan.stint)
        stint.emplace(loop, *plan.stint, instance, worker,
                      StintWatch::Handlers{leave, find_no_broker});
    const Callback stop = [&] { stint ? stint->resign() : leave(); };
    const SignalWatcher terminate{loop, SIGTERM, stop};
    const SignalWatcher interrupt{loop, SIGINT, stop};
    // A guest's is blocked until now.
    sigset_t term{};
    ::sigaddset(&term, SIGTERM);
    ::pthread_sigmask(SIG_UNBLOCK, &term, nullptr);
    std::optional<FdWatcher> launcher;
    if (system != nullptr) {
        launcher.emplace(loop, system->launcher.get(), [] {
            throw Error{ErrorKind::system, "the launcher has died, and only root can start another",
                        "running jobs run on"};
        });
    }
    const BeforeWaiting settler{loop, [&] {
                                    worker.settle();
                                    doorway.flush();
                                    if (stint) stint->settle();
                                }};
    notify_readiness();
    loop.run();
    lose();
    if (failure) throw Error{*failure};
}

Error already_running(const Instance& instance) {
    return {
        ErrorKind::refused,
        fmt::format("a worker or a broker is already running at {}", printable(instance.socket)),
        instance.shared ? "'rmgr stop' ends it, and leaves its jobs running"
                        : "give another --name for a second one"};
}

}  // namespace

int run_worker(const Instance& own, const JoinPlan& plan) {
    const Config config = load_config(own);
    const std::string folder = fmt::format("{}/workers/{}", own.state, plan.name);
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
    serve(instance, plan, config, nullptr);
    return 0;
}

void run_guest_worker(const Instance& instance, const JoinPlan& plan) {
    serve(instance, plan, Config{}, nullptr);
}

int run_system_worker(const Instance& instance, const SystemOptions& options,
                      const JoinPlan& plan) {
    std::optional<Inheritance> inheritance = hand_over_from_root(instance, options);
    if (!inheritance) throw already_running(instance);
    serve(instance, plan, load_trusted_config(instance, ::geteuid()), &*inheritance);
    inheritance->dismiss_launcher();
    return 0;
}

}  // namespace rmgr
