#include "cmd/api/operations/resource_tree.hpp"

#include <algorithm>

#include "cmd/io/json.hpp"
#include "core/pool/graph.hpp"

namespace rmgr {
namespace {

// Returns the smallest vertex that spans these threads, or the root if there are none.
std::size_t home_of(const Graph& graph, std::int64_t first, std::int64_t count) {
    std::size_t home = 0;
    for (std::size_t index = 0; count > 0 && index < graph.vertices().size(); ++index) {
        if (graph.vertices()[index].covers(first, count)) home = index;
    }
    return home;
}

// Threads and NUMA nodes keep the kernel's numbers. The kernel's numbers for other units repeat in
// each socket, so those are numbered in order.
Counts units_of(const Graph& graph, const Graph::Vertex& vertex, Counts& seen) {
    Counts units;
    for (std::size_t index = 0; const std::string_view name : names(Unit{})) {
        const std::string key{name};
        if (vertex.is(static_cast<Unit>(index++))) units[key] = seen[key]++;
    }
    if (vertex.is(Unit::thread)) units["thread"] = graph.cpus_of(vertex.first, 1).front();
    const auto numa = std::ranges::find_if(graph.numa_nodes(), [&](const Domain& domain) {
        return domain.first == vertex.first && domain.count == vertex.count;
    });
    if (numa != graph.numa_nodes().end()) units["numa"] = numa->id;
    return units;
}

}  // namespace

HardwarePart hardware_of(const message::NodeReport& node, const message::Layout& layout) {
    const Graph graph{layout.topology};
    const Drain drain = node.drain.value_or(Drain{});
    std::vector<HardwarePart> parts;
    Counts seen;
    for (const Graph::Vertex& vertex : graph.vertices()) {
        const RangeSet cpus = graph.cpus_of(vertex.first, vertex.count);
        parts.push_back({.units = units_of(graph, vertex, seen),
                         .cpus = cpus,
                         .pinned = cpus.shared_with(node.pinned),
                         .drained = drain.whole ? cpus : cpus.shared_with(drain.cpus),
                         .tier = vertex.tier});
    }
    for (const Domain& numa : graph.numa_nodes()) {
        const Bytes total = numa.memory.value_or(0);
        const Bytes booked = count_in(layout.local_memory, std::to_string(numa.id));
        parts[home_of(graph, numa.first, numa.count)].memory.push_back(
            {numa.id, total, std::max<Bytes>(total - booked, 0)});
    }
    for (std::int64_t index = 0; const Gpu& gpu : graph.topology().gpus) {
        parts[home_of(graph, gpu.first, gpu.count)].gpus.push_back(index++);
    }
    for (std::size_t index = parts.size() - 1; index > 0; --index) {
        std::vector<HardwarePart>& siblings = parts[graph.vertices()[index].parent].children;
        siblings.insert(siblings.begin(), std::move(parts[index]));
    }
    return std::move(parts.front());
}

PoolTree pool_tree(const message::ResourceReport& report) {
    PoolTree pool{.counted = report.pool.counted};
    for (const message::NodeReport& node : report.pool.nodes) {
        pool.nodes.push_back({node, hardware_of(node, report.layouts.at(pool.nodes.size()))});
    }
    return pool;
}

std::string resources_json(const message::ResourceReport& report, const message::Resources& which) {
    return which.layouts ? to_json(pool_tree(report)) : to_json(report.pool);
}

}  // namespace rmgr
