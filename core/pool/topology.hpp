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
    std::int64_t id = 0;    // the kernel's number for this CPU
    std::int64_t tier = 0;  // 0 for performance cores; higher is slower

    bool operator==(const Thread&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("tier", self.tier);
    }
};

// `count` threads of Topology::threads, from index `first`.
struct Domain {
    Unit unit = Unit::core;
    std::int64_t id = 0;  // for a NUMA node, the kernel's number; otherwise only for display
    std::int64_t first = 0;
    std::int64_t count = 0;       // 0 for a NUMA node with none of our CPUs
    std::optional<Bytes> memory;  // of a NUMA node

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
    std::string id;  // the UUID, or the config's id
    std::string model;
    GpuMake make = GpuMake::nvidia;
    Bytes memory = 0;
    // The threads that it is close to, as in Domain. None: it hangs from the machine as a whole.
    std::int64_t first = 0;
    std::int64_t count = 0;
    bool measured = false;  // its use can be read, so it is not given out without a reading
    std::vector<std::string> devices;    // each a path, or MAJOR:MINOR
    std::optional<std::int64_t> number;  // among the cards that the worker can open, in PCI order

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
    std::vector<Thread> threads;  // depth first, so that each domain is one stretch of them
    std::vector<Domain> domains;  // every unit above the thread, in any order
    std::vector<Gpu> gpus;

    bool operator==(const Topology&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("threads", self.threads);
        visit("domains", self.domains);
        visit("gpus", self.gpus);
    }
};

// What a card is doing now.
struct GpuReading {
    std::string id;
    std::optional<std::int64_t> utilization;  // per cent
    Bytes memory_used = 0;
    // Compute processes that belong to no job of this instance, such as `python (pid 7, bo)`.
    std::vector<std::string> outsiders;
    Bytes outside_memory = 0;  // theirs, and that of displays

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
