// A node's graph as nested parts, each with its state. These names are the public JSON.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/messages/resources.hpp"

namespace rmgr {

struct LocalMemory {
    std::int64_t numa = 0;
    Bytes total = 0;
    Bytes unbooked = 0;  // only jobs that pin book memory on a NUMA node

    static void fields(auto& self, auto& visit) {
        visit("numa", self.numa);
        visit("memory_bytes", self.total);
        visit("memory_unpinned_bytes", self.unbooked);
    }
};

struct HardwarePart {
    Counts units;  // each unit that it is, such as `core` and `l2`, with its number
    RangeSet cpus;
    RangeSet pinned;
    RangeSet drained;
    std::int64_t tier = 0;
    std::vector<LocalMemory> memory;
    std::vector<std::int64_t> gpus;  // by index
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

// The node as a whole.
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

}  // namespace rmgr
