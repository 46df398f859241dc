// The `status` command.
#include <fmt/core.h>

#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/table.hpp"
#include "cmd/cli/resource/list.hpp"
#include "cmd/cli/status/instance_tree.hpp"
#include "cmd/client/given_hardware.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

std::string state_text(const message::WorkerStatus& worker) {
    if (worker.remote || worker.state == message::NodeState::unavailable)
        return std::string{name_of(worker.state)};
    return worker.pid ? fmt::format("pid {}", *worker.pid) : "down";
}

std::string worker_text(const message::WorkerStatus& worker) {
    return fmt::format("{} ({}): {} of {} and {} of {} memory booked", printable(worker.name),
                       state_text(worker), worker.cpus_booked, counted(worker.cpus, "CPU"),
                       format_size(worker.memory_booked), format_size(worker.memory));
}

std::string status_properties(const message::InstanceStatus& status) {
    PropertyList properties{Screen::of_stdout()};
    properties.add("Broker",
                   fmt::format("{}, version {}, pid {}, since {}", status.mode, status.version,
                               status.broker_pid, local_time(status.started_at)));
    if (status.service_user) {
        properties.add("Runs as", fmt::format("{}, with a launcher (pid {}) as root",
                                              printable(*status.service_user),
                                              status.launcher_pid.value_or(0)));
        properties.add("Allowed", "these users, @groups or user ids may submit jobs: " +
                                      printable(status.allow.value_or("")));
    }
    for (const auto& worker : status.workers) {
        properties.add("Worker", worker_text(worker));
        if (worker.pid && worker.detail)
            properties.add("", "it " + printable(*worker.detail), Colour::yellow);
        if (worker.drain) properties.add("Drained", drain_text(*worker.drain), Colour::yellow);
    }
    properties.add("Jobs", fmt::format("{} running, {} paused, {} pending, {} held", status.running,
                                       status.paused, status.pending, status.held));
    if (status.storage_problem) {
        properties.add("Problem", "new jobs are refused: " + printable(*status.storage_problem),
                       Colour::red);
    }
    for (const Limitation& stopped : status.stopped) {
        properties.add("Problem", printable(stopped.problem), Colour::red);
        properties.add("", printable(stopped.remedy));
    }
    properties.add("Confinement", name_of(status.confinement));
    for (const Limitation& shortfall : status.not_enforced) {
        properties.add(shortfall.topic == restriction_topic ? "Restricted" : "Not enforced",
                       printable(shortfall.problem), Colour::yellow);
        properties.add("", printable(shortfall.remedy));
    }
    properties.add("Database", printable(status.database));
    properties.add("Socket", printable(status.socket));
    if (status.listen) properties.add("Workers join", printable(*status.listen));
    properties.add("Config", printable(status.config));
    return properties.text();
}

std::string brokers_table(const std::vector<Borrower>& brokers) {
    using enum Column::Kind;
    Table table{{{"BROKER", prose},
                 {"USER"},
                 {"WAITING", number},
                 {"RUNNING", number},
                 {"PILOTS", number},
                 {"AS OF"}},
                Screen::of_stdout()};
    for (const Borrower& broker : brokers) {
        table.add({{printable(broker.name)},
                   {printable(broker.user)},
                   {std::to_string(broker.waiting)},
                   {std::to_string(broker.running)},
                   {std::to_string(broker.pilots)},
                   {local_time(broker.seen_at)}});
    }
    if (brokers.empty()) note("no other broker has used this one as a site in the last week");
    return table.render();
}

struct StatusTree {
    message::InstanceStatus status;
    std::vector<InnerInstance> instances;

    static void fields(auto& self, auto& visit) {
        message::InstanceStatus::fields(self.status, visit);
        visit("instances", self.instances);
    }
};

int status(const Arguments& arguments) {
    Client client{chosen_instance(arguments), Client::Start::never};
    client.require_answer();
    StatusTree tree{client.call(message::Status{})};
    const bool as_tree = arguments.has("tree");
    if (as_tree) tree.instances = instances_inside(client);
    if (arguments.has("json")) {
        as_tree ? print_json(tree) : print_json(tree.status);
        return exit_done;
    }
    if (as_tree) print(instance_tree(tree.status, tree.instances, Screen::of_stdout()));
    if (arguments.has("brokers")) print(brokers_table(tree.status.brokers));
    if (!as_tree && !arguments.has("brokers")) print(status_properties(tree.status));
    return exit_done;
}

}  // namespace

Command status_command() {
    return {
        .description =
            "Shows the broker, how much of each machine is booked or drained, how jobs are "
            "confined, and each limit that cannot be enforced here. It never starts a broker, and "
            "exits with 3 if none is running.",
        .options = {{.name = "tree", .help = "Show the nested instances that run inside jobs"},
                    {.name = "brokers", .help = "Show the brokers that send pilots to this one"},
                    json_option()},
        .examples = {{"rmgr status", "See the state of the instance"},
                     {"rmgr status --json | jq -r .confinement", "Print cgroup2, cgroup1 or none"}},
        .run = status,
    };
}

}  // namespace rmgr::cli
