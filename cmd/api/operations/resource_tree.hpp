// The result of the `resources` operation: each node's hardware as nested parts, with their state.
// The keys are part of the public JSON.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/messages/resources.hpp"

namespace rmgr {

struct LocalMemory {
    std::int64_t numa = 0;
    Bytes total = 0;
    Bytes unbooked = 0;  // Only pinned jobs book memory on a NUMA node.

    static void fields(auto& self, auto& visit) {
        visit("numa", self.numa);
        visit("memory_bytes", self.total);
        visit("memory_unpinned_bytes", self.unbooked);
    }
};

struct HardwarePart {
    Counts units;  // This maps each unit that the part is, such as `core` and `l2`, to its number.
    RangeSet cpus;
    RangeSet pinned;
    RangeSet drained;
    std::int64_t tier = 0;
    std::vector<LocalMemory> memory;
    std::vector<std::int64_t> gpus;  // These are indexes in the node's list of GPUs.
    std::vector<HardwarePart> children;

    [[nodiscard]] bool is(Unit unit) const { return units.contains(std::string{name_of(unit)}); }

    static void fields(auto& self, auto& visit) {
        visit("units", self.units);
        visit("cpus", self.cpus);
        visit("pinned_cpus", self.pinned);
        visit("drained_cpus", self.drained);
        visit("tier", self.tier);
        visit("memory", self.memory);
        visit("gpus", self.gpus);
        visit("children", self.children);
    }
};

// Returns the root part, which is the whole node.
HardwarePart hardware_of(const message::NodeReport& node, const message::Layout& layout);

struct NodeTree {
    message::NodeReport node;
    HardwarePart tree;

    static void fields(auto& self, auto& visit) {
        message::NodeReport::fields(self.node, visit);
        visit("tree", self.tree);
    }
};

struct PoolTree {
    std::vector<NodeTree> nodes;
    std::vector<message::CountedReport> counted;

    static void fields(auto& self, auto& visit) {
        visit("nodes", self.nodes);
        visit("counted", self.counted);
    }
};

// The report must have its layouts.
PoolTree pool_tree(const message::ResourceReport& report);
// Returns the result of the `resources` operation, which is a tree if the request asked for
// layouts.
std::string resources_json(const message::ResourceReport& report, const message::Resources& which);

}  // namespace rmgr
