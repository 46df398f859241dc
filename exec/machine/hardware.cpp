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

Machine discover_machine(const std::vector<OwnCgroup>& own, Processors processors) {
    const Allowance allowance = allowance_of(own);
    const std::int64_t cpus = std::ssize(processors.topology.threads);
    const Bytes memory = installed_memory();
    return {.name = host_name(),
            .cpus = processors.described ? cpus : std::min(cpus, allowance.cpus.value_or(cpus)),
            .memory = std::min(memory, allowance.memory.value_or(memory)),
            .hard_limits = own_hard_limits(),
            .topology = std::move(processors.topology),
            .traits = discover_traits(),
            .disks = discover_disks()};
}

}  // namespace rmgr
