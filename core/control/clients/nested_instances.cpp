#include "core/control/clients/nested_instances.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/control/launch/node_setup.hpp"
#include "core/launch/gpu_variables.hpp"

namespace rmgr::control {
namespace {

constexpr std::size_t max_instances_per_attempt = 1024;

}  // namespace

NodeAllocation NestedInstances::allocation_of(const Share& share) const {
    const NodeInfo& info = nodes_->at(share.node);
    NodeAllocation allocation{info.machine.name};
    NodeSettings& settings = allocation.settings;
    settings.cpus = share.cpus;
    if (share.memory > 0) settings.memory = share.memory;
    settings.counted = share.use;
    settings.worker = info.settings().worker;
    settings.worker.accept.reset();
    settings.only_gpus = share.gpus;
    const GpuGrant grant{info.machine.topology.gpus, share.gpus, closes_gpus(info)};
    for (const Gpu& gpu : grant.cards) {
        // The nested worker finds a whole NVML GPU by itself, together with its place in the
        // topology.
        if (std::ranges::count(share.gpus, gpu.id) == 0 || (gpu.measured && !share.gpu_memory))
            continue;
        const auto given = std::ranges::find(info.settings().gpus, gpu.id, &DeclaredGpu::id);
        // A GPU that is declared by its number may have another number inside the job.
        const std::string id = gpu.number ? gpu.id : name_in_job(gpu, grant);
        settings.only_gpus->at(static_cast<std::size_t>(std::ranges::find(share.gpus, gpu.id) -
                                                        share.gpus.begin())) = id;
        settings.gpus.push_back({id, gpu.make, gpu.model, share.gpu_memory.value_or(gpu.memory),
                                 given == info.settings().gpus.end() ? std::nullopt : given->numa});
    }
    return allocation;
}

message::NestedAllocation NestedInstances::handle(const User& user,
                                                  const message::RegisterNested& request) {
    if (!request.folder.starts_with('/') || request.folder.size() > longest_path ||
        request.folder.find('\0') != std::string::npos)
        throw Error{ErrorKind::usage, "the folder of the nested instance is not an absolute path"};
    const ClusterState& cluster = state_->cluster();
    std::vector<Entry>& entries = instances_.edit(request.key);
    std::erase_if(entries, [&](const Entry& entry) {
        return entry.node == user.node() && entry.folder == request.folder;
    });
    if (!request.ended && entries.size() < max_instances_per_attempt)
        entries.push_back({user.node(), cluster.jobs().at(request.key.job).subqueue().owner.user,
                           request.folder, request.temporary});
    if (entries.empty()) instances_.erase(request.key);

    const Allocation& allocation = cluster.attempts().at(request.key).allocation;
    message::NestedAllocation reply;
    for (const Share& share : allocation) {
        if (share.node == user.node() || allocation.front().node == user.node())
            reply.nodes.push_back(allocation_of(share));
    }
    return reply;
}

message::NestedList NestedInstances::list_for(const User& reader) const {
    message::NestedList list;
    for (const auto& [key, entries] : *instances_) {
        const Entry& entry = entries.back();
        if (!state_->cluster().is_on(key, entry.node)) continue;
        list.instances.push_back({key, state_->cluster().jobs().at(key.job).is_array(), entry.user,
                                  nodes_->at(entry.node).machine.name});
        if (permissions_->may(reader, Permission::act_as_owner, entry.user))
            list.instances.back().folder = entry.folder;
        list.instances.back().is_here = entry.node == reader.node();
        list.instances.back().paused = state_->cluster().attempts().at(key).paused;
    }
    return list;
}

Endpoint NestedInstances::endpoint_of(const AttemptKey& key) const {
    const auto found = instances_->find(key);
    if (found == instances_->end() || !state_->cluster().is_on(key, found->second.back().node))
        throw Error{ErrorKind::unreachable,
                    fmt::format("job {} is not running an instance now", key.job)};
    const Entry& entry = found->second.back();
    const NodeInfo& info = nodes_->at(entry.node);
    if (!info.pid)
        throw Error{ErrorKind::unreachable, fmt::format("job {} is on {}, which is unreachable",
                                                        key.job, info.machine.name)};
    return {entry.node, entry.user, key, entry.folder};
}

void NestedInstances::clean_up() {
    instances_.erase_if([&](const AttemptKey& key, const std::vector<Entry>& entries) {
        if (state_->cluster().attempts().contains(key)) return false;
        for (const Entry& entry : entries) {
            if (!entry.temporary || !nodes_->contains(entry.node)) continue;
            state_->storage().removals().add(entry.node, entry.user, {entry.folder + '/'});
        }
        return true;
    });
}

}  // namespace rmgr::control
