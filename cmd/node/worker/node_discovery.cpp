#include "cmd/node/worker/node_discovery.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "exec/cgroup/login_session.hpp"
#include "exec/cgroup/shortfalls.hpp"
#include "exec/machine/hardware.hpp"
#include "exec/process/affinity.hpp"
#include "exec/process/priority.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

// An attempt costs us one descriptor. It also costs the user two processes or more, and executors
// must not use up those that their jobs need.
std::int64_t most_attempts() {
    constexpr rlim_t own_descriptors = 32;
    constexpr rlim_t processes_each = 3;
    rlimit files{};
    rlimit processes{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    ::getrlimit(RLIMIT_NPROC, &processes);
    rlim_t most = files.rlim_cur - std::min(files.rlim_cur, own_descriptors);
    if (::getuid() != 0) most = std::min(most, processes.rlim_cur / processes_each);
    return static_cast<std::int64_t>(std::max<rlim_t>(most, 1));
}

Pinning pinning_for(const Processors& processors) {
    if (!processors.is_synthetic) return Pinning::cpus_and_memory;
    const RangeSet ours = affinity_of();
    const auto is_ours = [&](const Thread& thread) { return ours.contains(thread.id); };
    return std::ranges::all_of(processors.topology.threads, is_ours) ? Pinning::cpus
                                                                     : Pinning::none;
}

void add_shortfall(std::vector<Limitation>& not_enforced, Pinning pinning) {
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

void prepare_worker_process() {
    set_process_name("rmgr-worker");
    ::umask(022);  // jobs may read their cgroup's limits; the spool's files have modes of their own
    for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
}

Station::Station(Loop& loop, const std::string& spool, const std::optional<CgroupLayout>& shared,
                 int launcher)
    : spool_(spool),
      lock_(spool_.lock()),
      cgroups_(shared ? CgroupSetup{*shared, shortfalls_of(*shared)} : set_up_cgroups(own_, spool)),
      // Its first executor gets ready while we look at the hardware.
      worker_(loop, spool_, cgroups_.instance, launcher) {
    Processors processors = discover_processors();
    const Pinning pinning = pinning_for(processors);
    Machine machine = discover_machine(own_, std::move(processors));
    machine.most_attempts = most_attempts();
    machine.confinement = cgroups_.instance.kind;
    machine.not_enforced = cgroups_.not_enforced;
    add_shortfall(machine.not_enforced, pinning);
    if (const auto priority = priority_shortfall(machine.hard_limits))
        machine.not_enforced.push_back(*priority);
    if (const auto logout = logout_shortfall()) machine.not_enforced.push_back(*logout);
    worker_.describe(std::move(machine), pinning);
}

}  // namespace rmgr
