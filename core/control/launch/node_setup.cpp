#include "core/control/launch/node_setup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/hash.hpp"

namespace rmgr::control {

bool closes_gpus(const NodeInfo& info) {
    return info.facts.introduction.has_launcher && info.machine.confinement != Confinement::none &&
           std::ranges::count(info.machine.not_enforced, "devices", &Limitation::topic) == 0;
}

// The path is kept short, because programs put sockets there.
std::string tmp_prefix_of(const AttemptKey& key, const InstanceInfo& instance,
                          const NodeSettings& node) {
    return fmt::format("{}/rmgr-{}-{}.{}.{}-", node.tmp_dir,
                       fingerprint(instance.state_folder).substr(10), key.job, key.task,
                       key.number);
}

std::vector<std::string> closed_devices(const Topology& topology,
                                        const std::vector<std::string>& granted) {
    std::set<std::string> closed;
    for (const Gpu& gpu : topology.gpus) closed.insert(gpu.devices.begin(), gpu.devices.end());
    // Several GPUs may have a device file in common.
    for (const Gpu& gpu : topology.gpus) {
        if (std::ranges::count(granted, gpu.id) == 0) continue;
        for (const std::string& device : gpu.devices) closed.erase(device);
    }
    return {closed.begin(), closed.end()};
}

std::optional<Hooks> hooks_for(const AttemptKey& key, const Submission& submission,
                               const Surroundings& surroundings, const HookPrograms& programs) {
    if (!programs.prolog && !programs.epilog) return std::nullopt;
    std::vector<std::string> environment{
        "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "RM_JOB_USER=" + submission.user, "RM_JOB_NAME=" + submission.spec.name,
        "RM_JOB_QUEUE=" + submission.spec.queue.value_or("")};
    add_own_variables(environment, key, {.cwd = "/"}, surroundings);
    return Hooks{programs.prolog, programs.epilog, programs.time, std::move(environment)};
}

}  // namespace rmgr::control
