#include "exec/job_tree.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace rmgr {
namespace {

Duration as_duration(const timeval& time) {
    return std::chrono::seconds{time.tv_sec} + std::chrono::microseconds{time.tv_usec};
}

std::vector<Process> everyone() {
    return descendants_of(::getpid());
}

}  // namespace

JobTree::JobTree(Launcher& launcher, CgroupLease& lease, const Launch& launch,
                 const StandardStreams& streams, const RangeSet& shared_cpus)
    : lease_(&lease),
      cgroup_(&lease.acquire(launch.limits)),
      cpu_before_(cgroup_->cpu_time()),
      first_(start(launcher, launch, streams, shared_cpus)) {}

Child JobTree::start(Launcher& launcher, const Launch& launch, const StandardStreams& streams,
                     const RangeSet& shared_cpus) {
    const Placement placement{launch.pinned.empty() ? shared_cpus : launch.pinned,
                              launch.memory_nodes};
    // Some kernels forget the cpuset of a process that is cloned into one, so a pinned job gets its
    // affinity as well. Another must not, or it would stay on fewer CPUs when its cpuset grows.
    const Placement affinity = cgroup_->place(placement) ? Placement{launch.pinned} : placement;
    return launcher.start(launch, streams, cgroup_->entrance(), affinity);
}

// Each round catches those that were forked during the one before.
void JobTree::visit_all(const std::function<void(const Process&)>& visit) {
    constexpr int most_rounds = 16;
    std::set<Identity> visited;
    for (int round = 0; round < most_rounds; ++round) {
        const std::size_t before = visited.size();
        for (const Process& process : everyone()) {
            if (visited.emplace(process.pid, process.start_tick).second) visit(process);
        }
        if (visited.size() == before) break;
    }
}

bool JobTree::reap() {
    for (bool any = false;; any = true) {
        int status = 0;
        rusage used{};
        const pid_t pid = ::wait4(-1, &status, WNOHANG | __WALL, &used);
        gone_ = pid < 0 && errno == ECHILD;
        if (pid <= 0) return any;
        if (pid == first_.pid && !wait_status_) wait_status_ = status;
        reaped_cpu_ += as_duration(used.ru_utime) + as_duration(used.ru_stime);
        peak_memory_.add_ended(used);
    }
}

void JobTree::signal_first(int signal) const {
    send_signal(first_.pidfd.get(), signal);
}

void JobTree::signal_all(int signal) {
    // While frozen, nobody forks between being listed and being signalled.
    const bool briefly_frozen = hold_ == Hold::none && cgroup_->freeze(true);
    for (const Process& process : everyone()) {
        send_signal(process, signal);
        if (signal == SIGTERM) terminated_.emplace(process.pid, process.start_tick);
    }
    if (briefly_frozen) cgroup_->freeze(false);
}

void JobTree::pause() {
    if (hold_ != Hold::none) return;
    hold_ = cgroup_->freeze(true) ? Hold::frozen : Hold::stopped;
    if (hold_ == Hold::stopped)
        visit_all([](const Process& process) { send_signal(process, SIGSTOP); });
}

void JobTree::resume() {
    if (hold_ == Hold::frozen) cgroup_->freeze(false);
    if (hold_ == Hold::stopped) {
        // Children first, so that a shell does not find its job stopped.
        std::vector<Process> processes = everyone();
        std::ranges::reverse(processes);
        for (const Process& process : processes) send_signal(process, SIGCONT);
    }
    hold_ = Hold::none;
}

void JobTree::terminate() {
    lease_->spoil();
    terminated_.clear();
    signal_all(SIGTERM);
    if (hold_ == Hold::frozen) cgroup_->freeze(false);
    // Anybody may have stopped some of them, and a stopped process does not act on TERM.
    hold_ = Hold::stopped;
    resume();
}

void JobTree::terminate_orphans() {
    std::set<pid_t> adopters{::getpid()};
    for (const Process& process : everyone()) {
        if (!adopters.contains(process.parent)) continue;
        if (!terminated_.emplace(process.pid, process.start_tick).second) continue;
        adopters.insert(process.pid);
        send_signal(process, SIGTERM);
        send_signal(process, SIGCONT);
    }
}

void JobTree::kill() {
    lease_->spoil();
    // On v1 this lasts until `kill_members` has signalled them all.
    cgroup_->freeze(true);
    kill_members(lease_->layout());
    cgroup_->freeze(false);
    hold_ = Hold::none;
    // Those with no cgroup, or that have left it.
    for (const Process& process : everyone()) send_signal(process, SIGKILL);
}

void JobTree::move(const RangeSet& from, const RangeSet& to) {
    try {
        if (cgroup_->move_to(to)) return;
    } catch (const Error&) {
        lease_->spoil();
    }
    const RangeSet all = affinity_of();
    visit_all([&](const Process& process) {
        move_threads(process.pid, from.empty() ? all : from, to.empty() ? all : to);
    });
}

Duration JobTree::cpu_time() const {
    if (const auto total = cgroup_->cpu_time(); total && cpu_before_) return *total - *cpu_before_;
    Duration sum = reaped_cpu_;
    if (gone_) return sum;
    for (const Process& process : everyone()) sum += process.cpu;
    return sum;
}

}  // namespace rmgr
