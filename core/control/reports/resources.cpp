#include "core/control/reports/resources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/control/nodes/drains.hpp"
#include "core/control/nodes/reservations.hpp"
#include "core/pool/matching.hpp"

namespace rmgr::control {
namespace {

std::vector<message::CountedReport> report_counts(const Counts& offered, const Counts& used) {
    std::vector<message::CountedReport> reports;
    for (const auto& [name, total] : offered) {
        reports.push_back({name, total, std::max<std::int64_t>(total - count_in(used, name), 0)});
    }
    return reports;
}

message::GpuReport report_gpu(NodeId id, const Node& node, std::size_t index,
                              const GpuUsage& gpus) {
    const Gpu& gpu = node.spec.graph->topology().gpus[index];
    message::GpuReport report{
        .index = static_cast<std::int64_t>(index),
        .id = gpu.id,
        .model = gpu.model,
        .memory = gpu.memory,
        .free = !node.drain.whole && !node.absence &&
                std::ranges::count(open_gpus(node, {.gpus = 1}), index) > 0,
        .drained = node.drain.whole || std::ranges::count(node.drain.gpus, gpu.id) > 0,
        .idle = gpus.idle_for(gpu.id)};
    const auto reading = std::ranges::find(node.readings, gpu.id, &GpuReading::id);
    if (reading != node.readings.end()) report.reading = *reading;
    if (gpu.measured && !report.reading) {
        report.problem = gpus.problem(id).value_or("its use cannot be read");
    }
    const auto held = node.load.gpus.find(gpu.id);
    const GpuLoad load = held == node.load.gpus.end() ? GpuLoad{} : held->second;
    if (!report.drained && !report.problem && !load.whole) {
        const Bytes outside = report.reading ? report.reading->outside_memory : 0;
        report.memory_free = std::max<Bytes>(gpu.memory - load.memory - outside, 0);
    }
    return report;
}

std::vector<message::Holder> holders_on(State& state, NodeId id, const Node& node) {
    std::vector<message::Holder> holders;
    JobRecord job;
    std::set<AttemptKey> keys;
    for (const Occupancy& occupancy : state.cluster().occupancies_on(id))
        keys.insert(occupancy.key);
    for (const AttemptKey& key : keys) {
        const Attempt& attempt = state.cluster().attempts().at(key);

        if (job.id != key.job) job = state.history().summary(key.job).record;
        holders.push_back({.job = key.job,
                           .task = job.array ? std::optional{key.task} : std::nullopt,
                           .name = job.name,
                           .user = job.user,
                           .state = attempt.state(),
                           .started_at = state.history().start_of(key),
                           .grant = grant_of(share_on(attempt.allocation, id), node.spec.name)});
    }
    return holders;
}

message::NodeReport report_node(State& state, const GpuUsage& gpus, NodeId id, const Node& node) {
    const Amounts& capacity = node.spec.capacity;
    message::NodeReport report{
        .name = node.spec.name,
        .online = node.online,
        .cpus = capacity.cpus,
        .cpus_free = node.free_cpus(),
        .pinned = node.load.pinned,
        .memory = capacity.memory,
        .memory_free = std::max<Bytes>(capacity.memory - node.load.amounts.memory, 0),
        .drain = drain_of(node),
        .counted = report_counts(node.spec.counted, node.load.use),
        .holders = holders_on(state, id, node)};
    for (std::size_t index = 0; index < node.spec.graph->topology().gpus.size(); ++index) {
        report.gpus.push_back(report_gpu(id, node, index, gpus));
    }
    for (message::Holder& holder : report.holders) {
        for (const std::string& gpu : holder.grant.gpus) {
            holder.grant.gpu_idle = std::max(holder.grant.gpu_idle, gpus.idle_for(gpu));
        }
    }
    return report;
}

}  // namespace

message::ResourceReport report_resources(State& state, const NodeRegistry& nodes,
                                         const GpuUsage& gpus, const message::Resources& request) {
    const Pool& pool = state.cluster().pool();
    message::ResourceReport report{.pool = {.counted = report_counts(pool.counted(), pool.used()),
                                            .reservations = report_reservations(state.cluster())}};
    for (const auto& [id, node] : pool.nodes()) {
        if (request.node && node.spec.name != *request.node) continue;
        message::NodeReport& last =
            report.pool.nodes.emplace_back(report_node(state, gpus, id, node));
        last.state = nodes.state_of(id);
        last.detail = node.absence;
        last.traits = nodes.at(id).machine.traits;
        last.only_user = node.spec.constraints->only_user;
        if (request.layouts) {
            report.layouts.push_back({node.spec.graph->topology(), node.load.local_memory});
        }
    }
    if (request.node && report.pool.nodes.empty()) {
        throw Error{ErrorKind::not_found,
                    fmt::format("there is no node {}", in_quotes(*request.node)),
                    "'rmgr resource list' shows the nodes"};
    }
    return report;
}

}  // namespace rmgr::control
