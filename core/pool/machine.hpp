// What a worker finds out about its machine.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/names.hpp"
#include "core/base/units.hpp"
#include "core/pool/disks.hpp"
#include "core/pool/topology.hpp"

namespace rmgr {

enum class Confinement : std::uint8_t { none, cgroup1, cgroup2 };
constexpr auto names(Confinement /*tag*/) {
    return name_list("none", "cgroup1", "cgroup2");
}

// Describes a limit or guarantee that rmgr cannot enforce on this machine.
struct Limitation {
    std::string topic;  // It is `memory`, `cgroup`, `pause` or `logout`.
    std::string problem;
    std::string remedy;

    static void fields(auto& self, auto& visit) {
        visit("topic", self.topic);
        visit("problem", self.problem);
        visit("remedy", self.remedy);
    }
};

// --require can test these properties, in addition to the hardware.
struct Traits {
    std::string site;
    std::string os;
    std::string distribution;  // An example is `debian 12`.
    std::string arch;
    std::string cpu_model;
    std::vector<std::string> features;  // These are the CPU flags of /proc/cpuinfo.
    std::vector<std::string> labels;    // Each is a word, or NAME=VALUE.
    double load = 0;

    static void fields(auto& self, auto& visit) {
        visit("site", self.site);
        visit("os", self.os);
        visit("distribution", self.distribution);
        visit("arch", self.arch);
        visit("cpu_model", self.cpu_model);
        visit("features", self.features);
        visit("labels", self.labels);
        visit("load", self.load);
    }
};

struct Machine {
    std::string name;
    // The CPUs and the memory are those that the worker's own affinity and cgroup allow.
    std::int64_t cpus = 0;
    Bytes memory = 0;
    // The worker's limit on open files allows this many attempts at a time.
    std::int64_t most_attempts = 0;
    std::vector<std::string> hard_limits;  // They are written like Context::soft_limits.
    Confinement confinement = Confinement::none;
    std::vector<Limitation> not_enforced;
    Topology topology;
    Traits traits;
    Disks disks;

    static void fields(auto& self, auto& visit) {
        visit("name", self.name);
        visit("cpus", self.cpus);
        visit("memory_bytes", self.memory);
        visit("most_attempts", self.most_attempts);
        visit("hard_limits", self.hard_limits);
        visit("confinement", self.confinement);
        visit("not_enforced", self.not_enforced);
        visit("topology", self.topology);
        visit("traits", self.traits);
        visit("disks", self.disks);
    }
};

}  // namespace rmgr
