#include "core/pool/graph.hpp"

#include <algorithm>
#include <utility>

namespace rmgr {
namespace {

constexpr std::int64_t slowest_tier = 3;

}  // namespace

Graph::Graph(Topology topology) : topology_(std::move(topology)) {
    const std::int64_t threads = std::ssize(topology_.threads);
    std::vector<Vertex> stretches{{.count = threads}};
    for (std::int64_t index = 0; Thread & thread : topology_.threads) {
        thread.tier = std::clamp<std::int64_t>(thread.tier, 0, slowest_tier);
        tiers_ = std::max(tiers_, thread.tier + 1);
        cpus_.add(thread.id);
        stretches.push_back({.first = index++, .count = 1, .units = bit(Unit::thread)});
    }
    for (const Domain& domain : topology_.domains) {
        if (domain.count < 0 || !stretches.front().covers(domain.first, domain.count)) continue;
        if (domain.unit == Unit::numa) numa_nodes_.push_back(domain);
        if (domain.count == 0) continue;
        stretches.push_back(
            {.first = domain.first, .count = domain.count, .units = bit(domain.unit)});
    }
    link(std::move(stretches));
    fill_in_units();
}

void Graph::link(std::vector<Vertex> stretches) {
    std::ranges::sort(stretches, {},
                      [](const Vertex& vertex) { return std::pair{vertex.first, -vertex.count}; });
    vertices_.push_back(stretches.front());
    std::size_t open = 0;
    for (Vertex& vertex : stretches) {
        while (open != 0 && !vertices_[open].covers(vertex.first, 1)) open = vertices_[open].parent;
        // The firmware is wrong.
        if (!vertices_[open].covers(vertex.first, vertex.count)) continue;
        if (vertices_[open].count == vertex.count) {
            vertices_[open].units |= vertex.units;
            continue;
        }
        vertex.parent = std::exchange(open, vertices_.size());
        vertex.tier = slowest_tier;
        vertices_.push_back(vertex);
    }
    vertices_.front().tier = slowest_tier;
    for (std::size_t index = vertices_.size(); index-- > 0;) {
        Vertex& vertex = vertices_[index];
        if (vertex.is(Unit::thread)) {
            vertex.tier = topology_.threads[static_cast<std::size_t>(vertex.first)].tier;
        }
        vertex.end = std::max(vertex.end, index + 1);
        Vertex& parent = vertices_[vertex.parent];
        parent.end = std::max(parent.end, vertex.end);
        parent.tier = std::min(parent.tier, vertex.tier);
    }
}

// If the hardware reports no dies, each socket counts as one, and so on. Only caches can be
// missing.
void Graph::fill_in_units() {
    const auto present = [&](Unit unit) {
        return std::ranges::any_of(vertices_,
                                   [&](const Vertex& vertex) { return vertex.is(unit); });
    };
    for (const Unit unit : {Unit::socket, Unit::numa}) {
        if (!present(unit) && !cpus_.empty()) vertices_.front().units |= bit(unit);
    }
    for (const auto& [unit, like] :
         {std::pair{Unit::die, Unit::socket}, {Unit::core, Unit::thread}}) {
        if (present(unit)) continue;
        for (Vertex& vertex : vertices_) vertex.units |= vertex.is(like) ? bit(unit) : 0;
    }
    for (const Vertex& vertex : vertices_) {
        for (std::size_t unit = 0; unit < counts_.size(); ++unit) {
            counts_.at(unit) += vertex.is(static_cast<Unit>(unit)) ? 1 : 0;
        }
    }
}

std::int64_t Graph::count_of(Unit unit) const {
    return counts_.at(static_cast<std::size_t>(unit));
}

RangeSet Graph::cpus_of(std::int64_t first, std::int64_t count) const {
    RangeSet cpus;
    for (std::int64_t index = first; index < first + count; ++index) {
        cpus.add(topology_.threads.at(static_cast<std::size_t>(index)).id);
    }
    return cpus;
}

}  // namespace rmgr
