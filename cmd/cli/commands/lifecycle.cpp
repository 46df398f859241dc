// The commands that start and stop a broker: broker, start, stop, restart.
#include <fmt/core.h>
#include <unistd.h>

#include "cmd/api/config/config_file.hpp"
#include "cmd/api/instance/join_token.hpp"
#include "cmd/broker/broker_main.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/setup/system_options.hpp"
#include "cmd/client/given_hardware.hpp"
#include "cmd/client/last_resort.hpp"
#include "cmd/client/service.hpp"
#include "cmd/io/network.hpp"
#include "core/base/text.hpp"
#include "core/config/config.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr::cli {
namespace {

int broker(const Arguments& arguments) {
    const auto listen = arguments.value("listen");
    if (listen) Address::parse(*listen);
    if (arguments.has("system")) {
        const Instance instance = find_shared_instance(arguments.value("instance"));
        SystemOptions saved = SystemOptions::load(instance).value_or(SystemOptions{});
        saved.cgroup.reset();  // only the unit that was given one may use it
        saved.join = saved.name = std::nullopt;
        return run_system_broker(instance, system_options_in(arguments, saved), listen);
    }
    if (arguments.has("user") || arguments.has("allow") || arguments.has("cgroup"))
        throw Error{ErrorKind::usage, "--user, --allow and --cgroup are for a shared instance",
                    "add --system"};
    return run_broker(chosen_instance(arguments), listen);
}

// Returns whether it started the service of a shared instance.
bool start_if_shared(Client& client) {
    if (!client.instance().shared || client.try_connect()) return false;
    start_service(client.instance());
    return true;
}

// On a machine that has joined a pool, `start` and `restart` act on its worker.
int restart_worker(const Instance& instance, bool only_if_stopped) {
    if (!instance.shared)
        throw Error{ErrorKind::usage, "that folder belongs to a worker",
                    "to start the worker, run 'rmgr worker'"};
    if (only_if_stopped && Client{instance}.try_connect()) {
        note("the worker is already running");
        return exit_done;
    }
    load_trusted_config(instance, owner_of_file(instance.state).value_or(0));
    restart_service(instance);
    note("the worker has started");
    return exit_done;
}

int start(const Arguments& arguments) {
    const ExplicitStart explicit_start;
    Client client{chosen_instance(arguments)};
    if (is_joined_worker(client.instance())) return restart_worker(client.instance(), true);
    const bool started_service = start_if_shared(client);
    client.require_answer();
    const auto pid = client.call(message::Status{}).broker_pid;
    note(fmt::format(
        "the broker {} (pid {})",
        started_service || client.started_broker() ? "has started" : "is already running", pid));
    return exit_done;
}

// Returns false if there is no broker, and no database to start one with.
bool stop_with_broker(Client& client) {
    if (!client.start_to_cancel()) return false;
    client.require_answer();
    if (const auto problem = client.stop({.cancel = true}).storage_problem) throw problem->error();
    return true;
}

int stop_and_cancel(Client& client) {
    start_if_shared(client);  // Only the service can end other users' jobs.
    try {
        if (stop_with_broker(client)) {
            note("the broker has stopped");
            return exit_done;
        }
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::unreachable || client.instance().borrowed) throw;
        if (client.connect_to_stop()) client.stop({});
        cancel_without_broker(client.instance());
        throw Error{
            error.kind(),
            fmt::format("no job is running now, but the waiting jobs could not be cancelled: {}",
                        error.what()),
            error.hint()};
    }
    if (!client.instance().borrowed) cancel_without_broker(client.instance());
    note("no broker is running");
    return exit_done;
}

int stop(const Arguments& arguments) {
    Client client{chosen_instance(arguments), Client::Start::never};
    if (is_joined_worker(client.instance())) {
        note(stop_worker(client.instance()) ? "the worker has stopped" : "no worker is running");
        if (arguments.has("cancel")) end_executors(client.instance());
        return exit_done;
    }
    if (arguments.has("cancel")) return stop_and_cancel(client);
    if (!client.connect_to_stop()) {
        note("no broker is running");
        return exit_done;
    }
    client.require_answer();
    const auto left_running = client.stop({}).left_running;
    note(left_running == 0
             ? "the broker has stopped"
             : fmt::format("the broker has stopped, leaving {} running; 'rmgr stop --cancel' ends "
                           "jobs too",
                           counted(left_running, "job")));
    if (client.instance().shared && ::geteuid() != 0) note("only root can start it again");
    return exit_done;
}

int restart(const Arguments& arguments) {
    const ExplicitStart explicit_start;
    Client client{chosen_instance(arguments)};
    const Instance& instance = client.instance();
    if (is_joined_worker(instance)) return restart_worker(instance, false);
    // The config is checked first, so that an error in it leaves the old broker running.
    load_trusted_config(instance, owner_of_file(instance.state).value_or(0));
    const bool was_running = Client{instance}.try_connect();
    if (instance.shared) {
        restart_service(instance);
    } else if (was_running && client.try_connect()) {
        client.require_answer();
        client.stop({.restarting = true});
    }
    if (!instance.borrowed) forget_given_hardware(instance);
    note(fmt::format("the broker has {} (pid {})", was_running ? "restarted" : "started",
                     client.call(message::Status{}).broker_pid));
    return exit_done;
}

}  // namespace

Command broker_command() {
    return {
        .description =
            "Runs the broker, which keeps the queue, in the foreground until it is stopped. You "
            "need this only for a service manager or a container. Otherwise, the first command "
            "that needs a broker starts one.\n\n"
            "With --system, root serves a shared instance: the machine's own, or the one in the "
            "folder that --instance or RM_HOME names. The broker then runs as the service user, "
            "and only a small launcher stays root. 'rmgr setup system' makes systemd run this "
            "command.",
        .options = {{"listen", 0, "HOST:PORT",
                     "Accept workers at this address, like pool.listen in the config"},
                    {.name = "system", .help = "Serve every user of this machine; needs root"},
                    service_user_option(),
                    allow_option(),
                    {"cgroup", 0, "PATH",
                     "Confine jobs below this cgroup (default: the broker's own)"}},
        .examples = {{"rmgr broker", "Serve your personal instance"},
                     {"rmgr broker --instance /data/queue", "Serve an instance kept in a folder"},
                     {"sudo rmgr broker --system --user rmgr",
                      "Serve a shared instance, without systemd"}},
        .run = broker,
    };
}

Command start_command() {
    return {
        .description =
            "Starts the broker in the background, unless it is already running. The broker "
            "collects the results of jobs that ended while it was stopped, and continues with the "
            "queue. Every command that needs a broker starts it automatically, but only root can "
            "start a shared instance.",
        .examples = {{"rmgr start", "Continue with the queue after a stop or a reboot"}},
        .run = start,
    };
}

Command stop_command() {
    return {
        .description =
            "Stops the broker. Running jobs continue, and the broker collects their results when "
            "it starts again. Waiting jobs stay in the queue.\n\n"
            "With --cancel, it first cancels every unfinished job, even if the broker was already "
            "stopped, and leaves no rmgr process running. If the database cannot be used, it still "
            "ends the running jobs, but the waiting jobs stay and it exits with 1.",
        .options = {{.name = "cancel", .help = "Cancel every unfinished job first"}},
        .examples = {{"rmgr stop", "Start no more jobs for now"},
                     {"rmgr stop --cancel", "Cancel all jobs, and stop the broker"}},
        .run = stop,
    };
}

Command restart_command() {
    return {
        .description =
            "Replaces the broker with a new one, so that a new version or a changed config takes "
            "effect. Jobs and waiting commands continue. If the config has an error, the old "
            "broker keeps running.",
        .examples = {{"rmgr restart", "Switch to the new version after an upgrade"}},
        .run = restart,
    };
}

}  // namespace rmgr::cli
