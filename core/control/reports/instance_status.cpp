#include "core/control/reports/instance_status.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/control/nodes/drains.hpp"
#include "core/control/reports/stall.hpp"

namespace rmgr::control {

message::InstanceStatus instance_status(State& state, const NodeRegistry& nodes,
                                        const GpuUsage& gpus, WallTime started_at) {
    const InstanceInfo& instance = state.instance();
    const Machine& machine = nodes.at(local_node).machine;
    const TaskCounts& jobs = state.cluster().job_counts();
    message::InstanceStatus status{.mode = state.is_shared() ? "system" : "personal",
                                   .version = std::string{version()},
                                   .broker_pid = instance.pid,
                                   .started_at = started_at,
                                   .database = instance.database,
                                   .socket = instance.socket,
                                   .config = instance.config_file,
                                   .confinement = machine.confinement,
                                   .not_enforced = machine.not_enforced,
                                   .held = jobs.held,
                                   .pending = jobs.pending,
                                   .running = jobs.running,
                                   .paused = jobs.paused};
    if (const auto& service = instance.service) {
        status.service_user = service->user;
        status.allow = service->allow;
        status.launcher_pid = service->launcher_pid;
        for (const Gpu& gpu : machine.topology.gpus) {
            if (!gpu.devices.empty()) continue;
            status.not_enforced.push_back({"devices", "any job can open the GPU " + gpu.id,
                                           "name its devices under [[resources.gpus]]"});
        }
    }
    std::ranges::move(state.host().hardware_restrictions(),
                      std::back_inserter(status.not_enforced));
    if (const auto problem = gpus.problem(local_node)) {
        status.not_enforced.push_back(
            {"gpu", "GPUs that cannot be read are not given to jobs: " + *problem,
             "see what 'nvidia-smi' says"});
    }
    std::erase_if(status.not_enforced, [&](const Limitation& limitation) {
        return limitation.topic == "logout" && !state.host().ends_jobs_at_logout();
    });
    status.stopped = stopped_processes(nodes);
    if (const auto& problem = state.disk_problem()) status.storage_problem = problem->line();
    for (const auto& [id, node] : state.cluster().pool().nodes()) {
        status.workers.push_back({.name = node.spec.name,
                                  .pid = nodes.at(id).pid,
                                  .cpus = node.spec.capacity.cpus,
                                  .cpus_booked = node.load.amounts.cpus,
                                  .memory = node.spec.capacity.memory,
                                  .memory_booked = node.load.amounts.memory,
                                  .drain = drain_of(node),
                                  .state = nodes.state_of(id),
                                  .detail = node.absence,
                                  .remote = id != local_node,
                                  .version = nodes.at(id).facts.introduction.version});
    }
    if (const auto addresses = state.host().addresses(); !addresses.empty())
        status.listen = addresses.front();
    status.policy = name_of(state.config().policies.scheduler.policy);
    status.brokers = state.storage().pilots().borrowers(state.now().wall);
    return status;
}

std::vector<std::string> config_warnings(const State& state) {
    const Config& config = state.config();
    const ClusterState& cluster = state.cluster();
    const Policies& policies = config.policies;
    std::vector<std::string> warnings;
    for (const auto& [name, queue] : policies.queues) {
        for (const std::string& node : queue.nodes) {
            const auto has_name = [&](const auto& known) { return known.second.spec.name == node; };
            if (std::ranges::any_of(cluster.pool().nodes(), has_name)) continue;
            warnings.push_back(
                fmt::format("queue {} names node {}, which has not joined", name, in_quotes(node)));
        }
    }
    const auto& admins = config.access.admin_group;
    if (admins && !state.host().find_group(*admins))
        warnings.push_back(
            fmt::format("there is no group {}, so only root is an admin", in_quotes(*admins)));
    std::set<std::string> gone;
    for (const auto& [id, job] : cluster.jobs()) {
        const std::string& queue = job.subqueue().owner.queue;
        if (queue == default_queue || policies.queues.contains(queue) || !gone.insert(queue).second)
            continue;
        warnings.push_back(
            fmt::format("queue {} is no longer in the config but still has jobs, which now use the "
                        "default settings",
                        queue));
    }
    return warnings;
}

}  // namespace rmgr::control
