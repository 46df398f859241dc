#include "cmd/node/nested/nested_workers.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "cmd/io/json.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "core/launch/environment.hpp"
#include "core/messages/pilots.hpp"
#include "core/messages/tokens.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"
#include "exec/system/polling.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr Duration join_timeout = 2min;
constexpr Duration leave_timeout = 10s;

std::vector<std::string> launcher_for(HostScheduler scheduler, const NodeAllocation& allocation) {
    const std::string role{pilot_role};
    if (scheduler == HostScheduler::slurm)
        return {"srun",
                "--overlap",
                "--nodes=1",
                "--ntasks=1",
                "--nodelist=" + allocation.node,
                fmt::format("--cpus-per-task={}", allocation.settings.cpus.value_or(1)),
                "--chdir=/",
                own_executable(),
                role};
    if (scheduler == HostScheduler::gridengine)
        return {"qrsh", "-inherit", allocation.node, own_executable(), role};
    // A rank is forked from rmgr, so /proc/self/exe names rmgr on the rank's node.
    return {own_executable(), "launch", "--node", allocation.node, "/proc/self/exe", role};
}

}  // namespace

void NestedWorkers::start(Client& broker, HostScheduler scheduler,
                          std::span<const NodeAllocation> allocations) {
    if (allocations.empty()) return;
    const message::MakeToken request{
        random_hex(16), "the job's other nodes", {}, true, join_timeout};
    const message::TokenMade made = broker.call(request);
    const std::string log = broker.instance().state + "/broker.nodes.log";
    const UniqueFd output{::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
    for (const NodeAllocation& allocation : allocations) {
        const std::string order =
            to_json(PilotConfig{.name = allocation.node,
                                .addresses = made.addresses,
                                .public_key = made.public_key,
                                .secret = request.secret,
                                .settings = allocation.settings,
                                .gpus_by_variable = scheduler != HostScheduler::rmgr});
        std::vector<std::string> environment = own_environment();
        // `rmgr launch` gives no input to a rank on another node, so the config goes in a variable.
        if (scheduler == HostScheduler::rmgr)
            set_variable(environment, pilot_config_variable, order);
        const UniqueFd input = file_in_memory(order);
        workers_.push_back(
            {allocation.node, spawn_program(launcher_for(scheduler, allocation), environment,
                                            {input.get(), output.get(), output.get()}, true)});
    }
    await_all(broker, log);
}

void NestedWorkers::await_all(Client& broker, const std::string& log) {
    const auto give_up = Clock::now() + join_timeout;
    for (Duration pause = 2ms;; pause = std::min<Duration>(pause + pause / 2, 200ms)) {
        const auto workers = broker.call(message::Status{}).workers;
        bool all = true;
        for (const NestedWorker& each : workers_) {
            const auto worker = std::ranges::find(workers, each.node, &message::WorkerStatus::name);
            if (worker != workers.end() && worker->remote && worker->pid) continue;
            all = false;
            if (!is_readable(each.launcher.pidfd.get()) && Clock::now() < give_up) continue;
            const std::string messages = read_file(log).value_or("");
            const std::string_view text = trim(messages);
            throw Error{ErrorKind::refused,
                        fmt::format("the node {} did not join: {}", printable(each.node),
                                    printable(text.substr(text.rfind('\n') + 1))),
                        "it must be able to run rmgr, and to reach this node over TCP"};
        }
        if (all) return;
        std::this_thread::sleep_for(pause);
    }
}

void NestedWorkers::remove_from_pool(Client& broker) {
    for (NestedWorker& each : workers_) {
        try {
            each.removed = broker.call(message::GiveUp{each.node, true}).removed;
        } catch (const Error&) {
            each.removed = false;
        }
    }
}

void NestedWorkers::await_exit() {
    for (const int signal : {0, SIGTERM, SIGKILL}) {
        const auto deadline = Clock::now() + leave_timeout;
        for (const NestedWorker& each : workers_) {
            if (signal != 0) send_signal(each.launcher.pidfd.get(), signal);
        }
        for (const NestedWorker& each : workers_) {
            if (signal != 0 || each.removed) await_readable(each.launcher.pidfd.get(), deadline);
        }
    }
}

}  // namespace rmgr
