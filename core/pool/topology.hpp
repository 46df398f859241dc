// A machine's hardware, as its worker describes it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/names.hpp"
#include "core/base/units.hpp"
#include "core/job/request.hpp"

namespace rmgr {

struct Thread {
    std::int64_t id = 0;    // This is the kernel's number for the CPU.
    std::int64_t tier = 0;  // Performance cores have tier 0, and a higher tier is slower.

    bool operator==(const Thread&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("tier", self.tier);
    }
};

// A domain spans `count` entries of Topology::threads, starting at the index `first`.
struct Domain {
    Unit unit = Unit::core;
    std::int64_t id = 0;  // A NUMA node has the kernel's number. Other ids are only displayed.
    std::int64_t first = 0;
    std::int64_t count = 0;       // It is 0 for a NUMA node that has none of our CPUs.
    std::optional<Bytes> memory;  // Only a NUMA node has memory.

    bool operator==(const Domain&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("unit", self.unit);
        visit("id", self.id);
        visit("first", self.first);
        visit("count", self.count);
        visit("memory_bytes", self.memory);
    }
};

enum class GpuMake : std::uint8_t { nvidia, amd, other };
constexpr auto names(GpuMake /*tag*/) {
    return name_list("nvidia", "amd", "other");
}

struct Gpu {
    std::string id;  // This is the UUID, or the id from the config.
    std::string model;
    GpuMake make = GpuMake::nvidia;
    Bytes memory = 0;
    // The card is close to these threads, as in Domain. With none, it belongs to the whole machine.
    std::int64_t first = 0;
    std::int64_t count = 0;
    bool measured = false;  // Its use can be read, so it is not given out without a reading.
    std::vector<std::string> devices;  // Each is a path, or MAJOR:MINOR.
    // It counts the cards that the worker can open, in PCI order.
    std::optional<std::int64_t> number;

    bool operator==(const Gpu&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("model", self.model);
        visit("make", self.make);
        visit("memory_bytes", self.memory);
        visit("first", self.first);
        visit("count", self.count);
        visit("measured", self.measured);
        visit("devices", self.devices);
        visit("number", self.number);
    }
};

struct Topology {
    std::vector<Thread> threads;  // They are in depth-first order, so each domain is contiguous.
    std::vector<Domain> domains;  // These are all units above the thread, in any order.
    std::vector<Gpu> gpus;

    bool operator==(const Topology&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("threads", self.threads);
        visit("domains", self.domains);
        visit("gpus", self.gpus);
    }
};

struct GpuReading {
    std::string id;
    std::optional<std::int64_t> utilization;  // This is a percentage.
    Bytes memory_used = 0;
    // These compute processes belong to no job of this instance. An example is `python (pid 7,
    // bo)`.
    std::vector<std::string> outsiders;
    Bytes outside_memory = 0;  // Those processes and displays use this much.

    bool operator==(const GpuReading&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("utilization", self.utilization);
        visit("memory_used_bytes", self.memory_used);
        visit("outsiders", self.outsiders);
        visit("outside_memory_bytes", self.outside_memory);
    }
};

}  // namespace rmgr
