#include "exec/machine/hardware.hpp"

#include <sys/sysinfo.h>

#include <algorithm>
#include <utility>

#include "exec/machine/traits.hpp"
#include "exec/process/soft_limits.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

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

void tighten_by(CgroupLimits& limits, const OwnCgroup& hierarchy, const std::string& folder) {
    if (hierarchy.unified()) {
        tighten(limits.memory, number_in_file(folder + "/memory.max"));
        tighten(limits.memory, number_in_file(folder + "/memory.high"));
        const std::string bandwidth = read_file(folder + "/cpu.max").value_or("");
        if (const auto words = words_of(bandwidth); words.size() == 2) {
            tighten(limits.cpus, whole_cpus(parse_integer(words[0]), parse_integer(words[1])));
        }
    }
    if (hierarchy.has("memory")) {
        tighten(limits.memory, number_in_file(folder + "/memory.limit_in_bytes"));
    }
    if (hierarchy.has("cpu")) {
        tighten(limits.cpus, whole_cpus(number_in_file(folder + "/cpu.cfs_quota_us"),
                                        number_in_file(folder + "/cpu.cfs_period_us")));
    }
}

}  // namespace

CgroupLimits cgroup_limits_of(const std::vector<OwnCgroup>& own) {
    CgroupLimits limits;
    for (const OwnCgroup& hierarchy : own) {
        for (std::string folder = hierarchy.folder; folder.size() >= hierarchy.mount_point.size();
             folder = parent_of(folder)) {
            tighten_by(limits, hierarchy, folder);
        }
    }
    return limits;
}

Machine discover_machine(const std::vector<OwnCgroup>& own, Processors processors) {
    const CgroupLimits limits = cgroup_limits_of(own);
    const std::int64_t cpus = std::ssize(processors.topology.threads);
    const Bytes memory = installed_memory();
    return {.name = host_name(),
            .cpus = processors.is_synthetic ? cpus : std::min(cpus, limits.cpus.value_or(cpus)),
            .memory = std::min(memory, limits.memory.value_or(memory)),
            .hard_limits = own_hard_limits(),
            .topology = std::move(processors.topology),
            .traits = discover_traits(),
            .disks = discover_disks()};
}

}  // namespace rmgr
