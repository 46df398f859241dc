#include "exec/hardware.hpp"

#include <hwloc.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "exec/kernel_files.hpp"
#include "exec/soft_limits.hpp"

namespace rmgr {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using CpuSet = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

// Holds only the CPUs of our cpuset.
Topology load_topology() {
    // hwloc's plug-ins look for devices, and pull in libraries for graphics and XML.
    ::setenv("HWLOC_PLUGINS_PATH", "", 1);  // NOLINT(concurrency-mt-unsafe): rmgr has no threads
    hwloc_topology_t raw = nullptr;
    if (hwloc_topology_init(&raw) != 0) throw system_failure("cannot set up hwloc");
    Topology topology{raw, hwloc_topology_destroy};
    // That component visits every CPU in turn, to learn what Linux has already said.
    hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(raw) != 0) {
        throw system_failure("hwloc cannot find this machine's CPUs", errno,
                             "check that /sys is mounted, and any HWLOC_ variables");
    }
    return topology;
}

std::int64_t usable_cpus(const Topology& topology) {
    const CpuSet usable{hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(topology.get())),
                        hwloc_bitmap_free};
    const CpuSet affinity{hwloc_bitmap_alloc(), hwloc_bitmap_free};
    if (hwloc_get_cpubind(topology.get(), affinity.get(), HWLOC_CPUBIND_THREAD) == 0) {
        hwloc_bitmap_and(usable.get(), usable.get(), affinity.get());
    }
    return hwloc_bitmap_weight(usable.get());
}

Bytes installed_memory() {
    struct sysinfo system{};
    ::sysinfo(&system);
    return static_cast<Bytes>(system.totalram * system.mem_unit);
}

void tighten(std::optional<std::int64_t>& limit, std::optional<std::int64_t> other) {
    if (other && (!limit || *other < *limit)) limit = other;
}

std::optional<std::int64_t> whole_cpus(std::optional<std::int64_t> quota,
                                       std::optional<std::int64_t> period) {
    if (!quota || !period || *quota <= 0 || *period <= 0) return std::nullopt;
    return (*quota + *period - 1) / *period;
}

void tighten_by(Allowance& allowance, const OwnCgroup& hierarchy, const std::string& folder) {
    if (hierarchy.unified()) {
        tighten(allowance.memory, number_in_file(folder + "/memory.max"));
        tighten(allowance.memory, number_in_file(folder + "/memory.high"));
        const std::string bandwidth = read_file(folder + "/cpu.max").value_or("");
        if (const auto words = words_of(bandwidth); words.size() == 2) {
            tighten(allowance.cpus, whole_cpus(parse_integer(words[0]), parse_integer(words[1])));
        }
    }
    if (hierarchy.has("memory")) {
        tighten(allowance.memory, number_in_file(folder + "/memory.limit_in_bytes"));
    }
    if (hierarchy.has("cpu")) {
        tighten(allowance.cpus, whole_cpus(number_in_file(folder + "/cpu.cfs_quota_us"),
                                           number_in_file(folder + "/cpu.cfs_period_us")));
    }
}

}  // namespace

Allowance allowance_of(const std::vector<OwnCgroup>& own) {
    Allowance allowance;
    for (const OwnCgroup& hierarchy : own) {
        for (std::string folder = hierarchy.folder; folder.size() >= hierarchy.mount_point.size();
             folder = parent_of(folder)) {
            tighten_by(allowance, hierarchy, folder);
        }
    }
    return allowance;
}

Machine discover_machine(const std::vector<OwnCgroup>& own) {
    const Allowance allowance = allowance_of(own);
    const std::int64_t cpus = usable_cpus(load_topology());
    const Bytes memory = installed_memory();
    return {.name = host_name(),
            .cpus = std::min(cpus, allowance.cpus.value_or(cpus)),
            .memory = std::min(memory, allowance.memory.value_or(memory)),
            .hard_limits = own_hard_limits()};
}

}  // namespace rmgr
