#include "cmd/broker/broker.hpp"

#include <unistd.h>

#include <utility>
#include <variant>

#include "cmd/io/log.hpp"
#include "cmd/io/socket.hpp"
#include "core/base/overloaded.hpp"
#include "core/job/roles.hpp"
#include "exec/process/identity.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr {
namespace {

// Clients are let in once the worker has said how large the machine is, or after this long.
constexpr Duration worker_timeout = std::chrono::seconds{5};

Now current_time() {
    return {wall_time(), std::chrono::floor<Duration>(Clock::now().time_since_epoch())};
}

std::vector<std::string> worker_arguments(const Broker::Options& options) {
    std::vector<std::string> words{std::string{worker_role}, options.instance.spool()};
    if (options.system != nullptr) words.push_back(to_json(options.system->cgroup));
    words.insert(words.end(), options.restarter.begin(), options.restarter.end());
    return words;
}

control::InstanceInfo instance_info(const Broker::Options& options) {
    const Instance& instance = options.instance;
    control::InstanceInfo info{
        .state_folder = instance.state,
        .log_folder = instance.logs(),
        .database = instance.database(),
        .config_file = instance.config,
        .socket = instance.socket,
        .is_machines_folder = instance.shared || path_exists(instance.state + "/machine"),
        .host = host_name(),
        .boot_id = boot_id(),
        .pid = ::getpid(),
        .user_id = ::geteuid(),
        .user = user_name_of(::geteuid()),
        .environment = own_environment(),
        .listen = options.listen,
        .starts_jobs = options.starts_jobs};
    if (const PrivilegedSetup* system = options.system)
        info.service = {system->options.user, system->options.allow, system->launcher_pid};
    return info;
}

}  // namespace

Broker::Broker(Loop& loop, Options options)
    : loop_(&loop),
      options_(std::move(options)),
      local_worker_(loop, worker_arguments(options_),
                    options_.system != nullptr ? options_.system->launcher.get() : -1, inbox_),
      remote_workers_(loop, inbox_,
                      [this](NodeId node, const TunnelOpen& claim, UniqueFd socket) {
                          clients_.adopt(std::move(socket), control_.user_behind(node, claim));
                      }),
      host_(loop, options_.instance,
            options_.system != nullptr ? &options_.system->allowed : nullptr, database_.folder(),
            remote_workers_, inbox_),
      control_({&database_.store(), &database_.history(), &database_, &codec_, &host_},
               instance_info(options_), options_.config, current_time()),
      clients_(loop, control_, host_, {inbox_, &event_feed_, &resource_feed_, &options_.instance}) {
    ready_deadline_.start(worker_timeout);
}

void Broker::run_steps() {
    // Tunnels and greetings queue bytes without any step.
    if (!is_step_due_ && inputs_.empty()) flush();
    while (is_step_due_ || !inputs_.empty()) {
        const Now now = current_time();
        if (next_erasure_ && *next_erasure_ <= now.wall)
            inputs_.emplace_back(control::CommitWanted{});
        control::Output output = control_.step(now, std::exchange(inputs_, {}));
        // Even if the hello could not be stored, clients are let in to hear why.
        if (local_worker_.has_said_hello()) become_ready();
        deliver(output);
        if (output.ran_batch)
            next_erasure_ = control_.has_disk_problem() ? std::nullopt : database_.finish_erasing();
        is_step_due_ = output.next_step && *output.next_step <= now.steady;
        if (output.finished) {
            loop_->stop();
            return;
        }
        alarms_.set(output.next_step, sooner(output.next_date, next_erasure_));
    }
}

void Broker::deliver(control::Output& output) {
    for (const std::string& line : output.log) log_line(line);
    for (auto& [node, order] : output.orders)
        node == local_node ? local_worker_.send(order) : remote_workers_.send(node, order);
    for (auto& [client, ref, reply] : output.replies) clients_.send(client, ref, std::move(reply));
    for (const control::Action& action : output.actions) carry_out(action);
    flush();
    if (output.has_events) event_feed_.notify();
    if (output.ran_batch) resource_feed_.notify();
}

void Broker::flush() {
    local_worker_.flush();
    remote_workers_.flush();
    clients_.flush();
}

void Broker::carry_out(const control::Action& action) {
    using namespace control;
    std::visit(
        Overloaded{
            [&](const AcceptJoin& join) { remote_workers_.accept_join(join); },
            [&](const RefuseJoin& join) { remote_workers_.refuse(join.connection, join.error); },
            [&](const DisconnectWorker& request) { remote_workers_.disconnect(request); },
            [&](const StartRelay& request) { start_relay(request); },
            [&](const StopRelay& request) { relays_.erase(request.route); },
            [](const ContinueProcess& process) {
                ::kill(static_cast<pid_t>(process.pid), SIGCONT);
            },
        },
        action);
}

void Broker::start_relay(const control::StartRelay& request) {
    const auto closed = [this, route = request.route] {
        inbox_(control::RouteClosed{route});
        relays_.erase(std::string{route});
    };
    UniqueFd one = clients_.hand_over(request.one);
    UniqueFd other = clients_.hand_over(request.other);
    if (one && other) {
        relays_.try_emplace(request.route, *loop_, std::move(one), std::move(other), closed);
    } else {
        closed();
    }
}

void Broker::become_ready() {
    if (!options_.ready) return;
    ready_deadline_.stop();
    clients_.listen(options_.system != nullptr ? std::move(options_.system->listener)
                                               : listen_at(options_.instance.socket));
    remote_workers_.open();
    std::exchange(options_.ready, nullptr)();
}

bool Broker::listen_again() try {
    if (database_.folder().is_lost()) return false;
    UniqueFd listener = listen_at(options_.instance.socket);
    clients_.stop_listening();
    clients_.listen(std::move(listener));
    return true;
} catch (const Error&) {
    return false;
}

// SIGCHLD also comes when a child stops or continues.
void Broker::find_stopped_children() {
    std::vector<StoppedProcess> stopped;
    const auto check = [&](const char* role, pid_t pid) {
        if (find_process(pid).value_or(Process{}).stopped) stopped.push_back({role, pid});
    };
    check("worker", local_worker_.pid());
    if (options_.system != nullptr) check("launcher", options_.system->launcher_pid);
    if (std::exchange(stopped_children_, stopped) != stopped)
        inbox_(control::ChildrenStopped{stopped});
}

void Broker::shut_down() {
    message::Goodbye goodbye = control_.goodbye();
    // A socket that is left behind tells waiting clients that another broker is coming.
    if (!goodbye.restarting) ::unlink(options_.instance.socket.c_str());
    clients_.stop_listening();
    local_worker_.stop();
    try {
        if (goodbye.restarting || has_jobs()) database_.save_if_deleted();
    } catch (const Error& error) {
        goodbye.storage_problem = message::Failure::from(error);
    }
    clients_.say_goodbye(goodbye);
}

}  // namespace rmgr
