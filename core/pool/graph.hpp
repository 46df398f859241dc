// A node's hardware as a tree. Units that span the same threads, such as a core and its L2 cache,
// share a vertex. Memory belongs to NUMA nodes, and each GPU to the vertex that it attaches to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/range_set.hpp"
#include "core/pool/topology.hpp"

namespace rmgr {

class Graph {
public:
    struct Vertex {
        std::int64_t first = 0;  // `first` and `count` are threads, as in Domain.
        std::int64_t count = 0;
        std::int64_t tier = 0;  // This is the tier of its fastest thread.
        unsigned units = 0;
        std::size_t parent = 0;  // The root is its own parent.
        std::size_t end = 0;     // This is the index after its last descendant.

        [[nodiscard]] bool is(Unit unit) const { return (units & bit(unit)) != 0; }
        [[nodiscard]] bool covers(std::int64_t from, std::int64_t threads) const {
            return first <= from && from + threads <= first + count;
        }
    };

    Graph() : Graph(Topology{}) {}
    explicit Graph(Topology topology);

    [[nodiscard]] const Topology& topology() const { return topology_; }
    // Each vertex comes before its descendants, so the whole node is first.
    [[nodiscard]] const std::vector<Vertex>& vertices() const { return vertices_; }
    [[nodiscard]] const std::vector<Domain>& numa_nodes() const { return numa_nodes_; }
    [[nodiscard]] const RangeSet& cpus() const { return cpus_; }
    [[nodiscard]] std::int64_t tiers() const { return tiers_; }
    [[nodiscard]] std::int64_t count_of(Unit unit) const;
    [[nodiscard]] RangeSet cpus_of(std::int64_t first, std::int64_t count) const;

private:
    static constexpr unsigned bit(Unit unit) { return 1U << static_cast<unsigned>(unit); }
    void link(std::vector<Vertex> stretches);
    void fill_in_units();

    Topology topology_;
    std::vector<Vertex> vertices_;
    std::vector<Domain> numa_nodes_;
    RangeSet cpus_;
    std::int64_t tiers_ = 1;
    std::array<std::int64_t, names(Unit{}).size()> counts_{};
};

}  // namespace rmgr
