#include "core/pool/pinning.hpp"

#include <algorithm>
#include <functional>
#include <optional>

namespace rmgr {
namespace {

bool overlap(const Graph::Vertex& vertex, const Domain& domain) {
    return domain.first < vertex.first + vertex.count && vertex.first < domain.first + domain.count;
}

}  // namespace

PinSearch::PinSearch(const Node& node, const Request& request)
    : node_(&node),
      request_(&request),
      vertices_(&node.spec.graph->vertices()),
      unit_(request.cores ? Unit::core : request.bind.value_or(Unit::thread)),
      need_(request.cores.value_or(request.bind_count.value_or(request.cpus))),
      free_(vertices_->size()),
      total_(vertices_->size()),
      by_tier_(vertices_->size() * static_cast<std::size_t>(node.spec.graph->tiers())) {
    const Graph& graph = *node.spec.graph;
    const bool counts_units = request.cores || request.bind_count;
    const RangeSet available = node.shared_cpus();
    for (std::size_t index = vertices_->size(); index-- > 0;) {
        const Graph::Vertex& vertex = (*vertices_)[index];
        if (vertex.is(Unit::thread)) {
            const Thread& thread = graph.topology().threads[static_cast<std::size_t>(vertex.first)];
            free_[index] = available.contains(thread.id) ? 1 : 0;
        }
        // If NUMA nodes are nested, only the inner ones count.
        const bool large_enough = !counts_units || vertex.count * need_ >= request.cpus;
        if (vertex.is(unit_) && free_[index] == vertex.count && total_[index] == 0 &&
            large_enough) {
            total_[index] = have(vertex.tier, index) = counts_units ? 1 : vertex.count;
        }
        if (index == 0) break;
        free_[vertex.parent] += free_[index];
        if (total_[index] == 0) continue;
        total_[vertex.parent] += total_[index];
        for (std::int64_t tier = 0; tier < graph.tiers(); ++tier) {
            have(tier, vertex.parent) += have(tier, index);
        }
    }
}

std::int64_t& PinSearch::have(std::int64_t tier, std::size_t vertex) {
    return by_tier_[static_cast<std::size_t>(tier) * vertices_->size() + vertex];
}

std::int64_t PinSearch::have(std::int64_t tier, std::size_t vertex) const {
    return by_tier_[static_cast<std::size_t>(tier) * vertices_->size() + vertex];
}

Bytes PinSearch::free_in(const Domain& numa) const {
    const Bytes booked = count_in(node_->load.local_memory, std::to_string(numa.id));
    return std::max<Bytes>(numa.memory.value_or(0) - booked, 0);
}

bool PinSearch::can_hold(std::size_t vertex) const {
    if (total_[vertex] < need_) return false;
    if (request_->within) {
        std::size_t around = vertex;
        while (!(*vertices_)[around].is(*request_->within)) {
            if (around == 0) return false;
            around = (*vertices_)[around].parent;
        }
    }
    if (!request_->memory) return true;
    Bytes local = 0;
    bool all_are_local = true;
    for (const Domain& numa : node_->spec.graph->numa_nodes()) {
        const bool is_local = overlap((*vertices_)[vertex], numa);
        if (is_local && !numa.memory) return true;  // The size is unknown.
        local += is_local ? free_in(numa) : 0;
        all_are_local = all_are_local && (is_local || numa.count == 0);
    }
    // For the whole node, its capacity counts instead, because the config may have changed that.
    return all_are_local || local >= *request_->memory;
}

bool PinSearch::is_better(std::size_t one, std::size_t other) const {
    const auto& vertices = *vertices_;
    std::int64_t fast_in_one = 0;
    std::int64_t fast_in_other = 0;
    for (std::int64_t tier = 0; tier + 1 < node_->spec.graph->tiers(); ++tier) {
        fast_in_one = std::min(need_, fast_in_one + have(tier, one));
        fast_in_other = std::min(need_, fast_in_other + have(tier, other));
        if (fast_in_one != fast_in_other) return fast_in_one > fast_in_other;
    }
    if (vertices[one].count != vertices[other].count)
        return vertices[one].count < vertices[other].count;
    for (; one != other; one = vertices[one].parent, other = vertices[other].parent) {
        if (free_[one] != free_[other]) return free_[one] < free_[other];
    }
    return false;
}

// Takes whole children, largest first, until one can hold the rest. It then takes the smallest that
// can.
std::int64_t PinSearch::take(std::int64_t tier, std::size_t vertex, std::int64_t need,
                             std::vector<std::size_t>& units) const {
    const auto& vertices = *vertices_;
    std::vector<std::size_t> children;
    for (std::size_t child = vertex + 1; child < vertices[vertex].end;
         child = vertices[child].end) {
        if (have(tier, child) > 0) children.push_back(child);
    }
    if (children.empty()) {
        units.push_back(vertex);
        return have(tier, vertex);
    }
    const auto offer = [&](std::size_t child) { return have(tier, child); };
    std::int64_t taken = 0;
    while (taken < need && !children.empty()) {
        auto chosen = std::ranges::max_element(children, {}, offer);
        for (auto child = children.begin(); child != children.end(); ++child) {
            if (offer(*child) >= need - taken && offer(*child) < offer(*chosen)) chosen = child;
        }
        taken += take(tier, *chosen, need - taken, units);
        children.erase(chosen);
    }
    return taken;
}

bool PinSearch::choose(std::size_t scope, Share& share) const {
    const auto& vertices = *vertices_;
    std::optional<std::size_t> home;
    for (std::size_t vertex = scope; vertex < vertices[scope].end;) {
        if (total_[vertex] < need_) {
            vertex = vertices[vertex].end;
            continue;
        }
        if ((!home || is_better(vertex, *home)) && can_hold(vertex)) home = vertex;
        ++vertex;
    }
    if (!home) return false;

    std::vector<std::size_t> units;
    for (std::int64_t tier = 0, taken = 0; taken < need_; ++tier) {
        if (have(tier, *home) > 0) taken += take(tier, *home, need_ - taken, units);
    }
    share.pinned = {};
    std::vector<std::size_t> cores;
    for (const std::size_t unit : units) {
        share.pinned.add(node_->spec.graph->cpus_of(vertices[unit].first, vertices[unit].count));
        for (std::size_t part = unit; part < vertices[unit].end; ++part) {
            if (!vertices[part].is(Unit::thread)) continue;
            cores.push_back(vertices[part].is(Unit::core) ? part : vertices[part].parent);
        }
    }
    std::ranges::sort(cores);
    share.cores = std::ranges::unique(cores).begin() - cores.begin();
    share.cpus = share.pinned.size();
    if (share.cpus > node_->free_cpus()) return false;
    assign_memory(*home, units, share);
    return true;
}

// The job gets the NUMA nodes of its CPUs, and then the nearest others until it has enough memory.
void PinSearch::assign_memory(std::size_t home, const std::vector<std::size_t>& units,
                              Share& share) const {
    const auto distance = [&](const Domain& numa) {
        const auto near = [&](std::size_t vertex) { return overlap((*vertices_)[vertex], numa); };
        if (std::ranges::any_of(units, near)) return 0;
        return near(home) ? 1 : 2;
    };
    share.memory_nodes = {};
    share.local_memory = {};
    Bytes left = request_->memory.value_or(0);
    for (int ring = 0; ring < 3 && (ring == 0 || left > 0 || share.memory_nodes.empty()); ++ring) {
        for (const Domain& numa : node_->spec.graph->numa_nodes()) {
            if (distance(numa) != ring || numa.memory.value_or(0) == 0) continue;
            if (ring > 0 && left == 0 && request_->memory) break;
            share.memory_nodes.add(numa.id);
            const Bytes part = std::min(left, free_in(numa));
            if (part > 0) share.local_memory[std::to_string(numa.id)] = part;
            left -= part;
        }
    }
}

}  // namespace rmgr
