#include "cmd/broker/jobs/nests.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/broker/jobs/tenancy.hpp"
#include "core/launch/gpu_variables.hpp"

namespace rmgr {
namespace {

constexpr std::size_t most_in_a_job = 1024;

}  // namespace

NodeAllocation Nests::plot_of(const Share& share) const {
    const Post& post = roster_->at(share.node);
    NodeAllocation plot{post.machine.name};
    NodeSettings& settings = plot.settings;
    settings.cpus = share.cpus;
    if (share.memory > 0) settings.memory = share.memory;
    settings.counted = share.use;
    settings.worker = post.settings().worker;
    settings.worker.accept.reset();
    settings.only_gpus = share.gpus;
    const GpuGrant grant{post.machine.topology.gpus, share.gpus, closes_gpus(post)};
    for (const Gpu& gpu : grant.cards) {
        // A whole card that NVML knows is found again, with where it attaches.
        if (std::ranges::count(share.gpus, gpu.id) == 0 || (gpu.measured && !share.gpu_memory))
            continue;
        const auto given = std::ranges::find(post.settings().gpus, gpu.id, &DeclaredGpu::id);
        // A card that is declared by its number may have another number inside the job.
        const std::string id = gpu.number ? gpu.id : name_in_job(gpu, grant);
        settings.only_gpus->at(static_cast<std::size_t>(std::ranges::find(share.gpus, gpu.id) -
                                                        share.gpus.begin())) = id;
        settings.gpus.push_back({id, gpu.make, gpu.model, share.gpu_memory.value_or(gpu.memory),
                                 given == post.settings().gpus.end() ? std::nullopt : given->numa});
    }
    return plot;
}

message::Plots Nests::take(const Person& person, const message::Nest& request) {
    if (!request.folder.starts_with('/') || request.folder.size() > longest_path ||
        request.folder.find('\0') != std::string::npos)
        throw Error{ErrorKind::usage, "the instance's folder is no full path"};
    const ClusterState& cluster = books_->cluster();
    std::vector<Entry>& entries = nests_[request.key];
    std::erase_if(entries, [&](const Entry& entry) {
        return entry.node == person.node() && entry.folder == request.folder;
    });
    if (!request.ended && entries.size() < most_in_a_job)
        entries.push_back({person.node(), cluster.jobs().at(request.key.job).subqueue().owner.user,
                           request.folder, request.temporary});
    if (entries.empty()) nests_.erase(request.key);

    const Allocation& allocation = cluster.attempts().at(request.key).allocation;
    message::Plots reply;
    for (const Share& share : allocation) {
        if (share.node == person.node() || allocation.front().node == person.node())
            reply.plots.push_back(plot_of(share));
    }
    return reply;
}

message::NestList Nests::list_for(const Person& reader) const {
    message::NestList list;
    for (const auto& [key, entries] : nests_) {
        const Entry& entry = entries.back();
        if (!books_->cluster().is_on(key, entry.node)) continue;
        list.nests.push_back({key, books_->cluster().jobs().at(key.job).is_array(), entry.user,
                              roster_->at(entry.node).machine.name});
        if (permissions_->may(reader, Act::rewrite, entry.user))
            list.nests.back().folder = entry.folder;
        list.nests.back().is_here = entry.node == reader.node();
        list.nests.back().paused = books_->cluster().attempts().at(key).paused;
    }
    return list;
}

Desk Nests::desk_of(const AttemptKey& key) const {
    const auto found = nests_.find(key);
    if (found == nests_.end() || !books_->cluster().is_on(key, found->second.back().node))
        throw Error{ErrorKind::unreachable, fmt::format("job {} runs no instance now", key.job)};
    const Entry& entry = found->second.back();
    const Post& post = roster_->at(entry.node);
    if (!post.pid)
        throw Error{ErrorKind::unreachable, fmt::format("job {} is on {}, which is unreachable",
                                                        key.job, post.machine.name)};
    return {entry.node, entry.user, key, entry.folder};
}

void Nests::tidy() {
    std::erase_if(nests_, [&](const auto& nest) {
        if (books_->cluster().attempts().contains(nest.first)) return false;
        for (const Entry& entry : nest.second) {
            if (!entry.temporary || !roster_->posts().contains(entry.node)) continue;
            books_->store().removals().add(entry.node, entry.user, {entry.folder + '/'});
        }
        return true;
    });
}

}  // namespace rmgr
