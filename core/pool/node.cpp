#include "core/pool/node.hpp"

#include <algorithm>

namespace rmgr {

std::int64_t count_in(const Counts& counts, const std::string& name) {
    const auto found = counts.find(name);
    return found == counts.end() ? 0 : found->second;
}

void add_counts(Counts& counts, const Counts& more, std::int64_t sign) {
    for (const auto& [name, count] : more) {
        counts[name] += sign * count;
        if (counts[name] == 0) counts.erase(name);
    }
}

void Load::add_cpus(const Share& share, std::int64_t sign) {
    amounts.cpus += sign * share.cpus;
    if (share.pinned.empty()) return;
    if (sign > 0) {
        pinned.add(share.pinned);
    } else {
        pinned.remove(share.pinned);
    }
}

void Load::add(const Share& share, std::int64_t sign) {
    amounts.memory += sign * share.memory;
    amounts.attempts += sign;
    add_counts(local_memory, share.local_memory, sign);
    add_counts(use, share.use, sign);
    for (const std::string& id : share.gpus) {
        GpuLoad& gpu = gpus[id];
        gpu.whole = !share.gpu_memory;
        gpu.memory += sign * share.gpu_memory.value_or(0);
        gpu.holders += sign;
        if (gpu.holders == 0) gpus.erase(id);
    }
}

std::int64_t Node::usable_cpus() const {
    if (drain.whole || absence) return 0;
    if (drain.cpus.empty()) return spec.capacity.cpus;
    const std::int64_t threads = spec.graph->cpus().size();
    const std::int64_t left = threads - spec.graph->cpus().shared_with(drain.cpus).size();
    if (spec.can_pin()) return std::min(spec.capacity.cpus, left);
    return threads == 0 ? spec.capacity.cpus : spec.capacity.cpus * left / threads;
}

std::int64_t Node::free_cpus() const {
    if (absence) return 0;
    // A job that is still pinned to drained CPUs takes nothing from the usable ones.
    const std::int64_t draining =
        drain.cpus.empty() ? 0 : load.pinned.shared_with(drain.cpus).size();
    return std::max<std::int64_t>(0, std::min(usable_cpus() - load.amounts.cpus + draining,
                                              spec.capacity.cpus - load.amounts.cpus));
}

RangeSet Node::shared_cpus() const {
    RangeSet cpus = spec.graph->cpus();
    cpus.remove(load.pinned);
    cpus.remove(drain.cpus);
    return cpus;
}

}  // namespace rmgr
