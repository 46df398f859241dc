#include "cmd/node/worker/node_discovery.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "exec/cgroup/login_session.hpp"
#include "exec/machine/hardware.hpp"
#include "exec/process/affinity.hpp"
#include "exec/process/priority.hpp"

namespace rmgr {
namespace {

// An attempt costs the worker one descriptor, and the user at least two processes. Executors must
// not use up the processes that their jobs need.
std::int64_t most_attempts() {
    constexpr rlim_t own_descriptors = 32;
    constexpr rlim_t processes_each = 3;
    rlimit files{};
    rlimit processes{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    ::getrlimit(RLIMIT_NPROC, &processes);
    rlim_t limit = files.rlim_cur - std::min(files.rlim_cur, own_descriptors);
    if (::getuid() != 0) limit = std::min(limit, processes.rlim_cur / processes_each);
    return static_cast<std::int64_t>(std::max<rlim_t>(limit, 1));
}

Pinning pinning_for(const Processors& processors) {
    if (!processors.is_synthetic) return Pinning::cpus_and_memory;
    const RangeSet ours = affinity_of();
    const auto is_ours = [&](const Thread& thread) { return ours.contains(thread.id); };
    return std::ranges::all_of(processors.topology.threads, is_ours) ? Pinning::cpus
                                                                     : Pinning::none;
}

void add_pinning_limitation(std::vector<Limitation>& not_enforced, Pinning pinning) {
    if (pinning == Pinning::cpus_and_memory) return;
    if (pinning == Pinning::none) {
        std::erase_if(not_enforced, [](const Limitation& each) { return each.topic == "pinning"; });
    }
    not_enforced.push_back(
        {"pinning",
         pinning == Pinning::none
             ? "CPUs are booked but not pinned, because hwloc was given another machine's topology"
             : "memory is not bound to NUMA nodes, because hwloc was given a topology",
         "unset HWLOC_SYNTHETIC and HWLOC_XMLFILE, then run 'rmgr stop' and 'rmgr start'"});
}

}  // namespace

LocalNode discover_node(const std::vector<OwnCgroup>& own, const CgroupSetup& cgroups) {
    Processors processors = discover_processors();
    const Pinning pinning = pinning_for(processors);
    Machine machine = discover_machine(own, std::move(processors));
    machine.most_attempts = most_attempts();
    machine.confinement = cgroups.instance.kind;
    machine.not_enforced = cgroups.not_enforced;
    add_pinning_limitation(machine.not_enforced, pinning);
    for (const auto& limitation : {priority_limitation(machine.hard_limits), logout_limitation()}) {
        if (limitation) machine.not_enforced.push_back(*limitation);
    }
    return {std::move(machine), pinning};
}

}  // namespace rmgr
