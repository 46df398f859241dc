// Made-up hardware for tests and benchmarks.
#pragma once

#include <memory>
#include <vector>

#include "core/pool/node.hpp"

namespace rmgr {

struct Layer {
    Unit unit;
    std::int64_t count;  // in each of the layer above
};

// The last layer is the threads. As on Intel's machines, siblings get numbers that are far apart.
inline Topology made_up(const std::vector<Layer>& layers, Bytes numa_memory = 16 * gib) {
    std::int64_t threads = 1;
    for (const Layer& layer : layers) threads *= layer.count;
    const std::int64_t siblings = layers.back().count;
    Topology topology;
    for (std::int64_t index = 0; index < threads; ++index) {
        topology.threads.push_back({index / siblings + index % siblings * (threads / siblings)});
    }
    for (std::int64_t size = threads; const Layer& layer : layers) {
        size /= layer.count;
        for (std::int64_t id = 0; layer.unit != Unit::thread && id * size < threads; ++id) {
            topology.domains.push_back(
                {layer.unit, id, id * size, size,
                 layer.unit == Unit::numa ? std::optional{numa_memory} : std::nullopt});
        }
    }
    return topology;
}

inline NodeSpec spec_of(Topology topology, Bytes memory) {
    const std::int64_t threads = std::ssize(topology.threads);
    return {"box", {threads, memory, 1000}, {}, std::make_shared<const Graph>(std::move(topology))};
}

}  // namespace rmgr
