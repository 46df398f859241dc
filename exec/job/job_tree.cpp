#include "exec/job/job_tree.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <set>

#include "core/launch/launch.hpp"

namespace rmgr {
namespace {

Duration as_duration(const timeval& time) {
    return std::chrono::seconds{time.tv_sec} + std::chrono::microseconds{time.tv_usec};
}

}  // namespace

JobTree::JobTree(JobParent& parent, ExecutorCgroup& executor_cgroup, const Launch& launch,
                 const StandardStreams& streams, const RangeSet& shared_cpus)
    : parent_(&parent),
      executor_cgroup_(&executor_cgroup),
      cgroup_(&executor_cgroup.acquire(launch.limits)),
      launch_(&launch),
      input_(streams.descriptors.front()),
      cpu_before_(cgroup_->cpu_time()) {
    const Placement placement{launch.pinned.empty() ? shared_cpus : launch.pinned,
                              launch.memory_nodes};
    // Some kernels ignore the cpuset of a process that is cloned into one, so a pinned job gets an
    // affinity as well. An unpinned job must not, because it would stay on fewer CPUs when its
    // cpuset grows.
    const Placement affinity = cgroup_->place(placement) ? Placement{launch.pinned} : placement;
    cgroup_->kill_together(!launch.survives_oom_kill);
    parent.start(launch, streams, *cgroup_, affinity);
}

// Each round catches the processes that were forked during the previous one.
void JobTree::visit_all(const std::function<void(std::span<const Process>)>& visit) const {
    constexpr int max_rounds = 16;
    std::set<Identity> visited;
    for (int round = 0; round < max_rounds; ++round) {
        std::vector<Process> unvisited = parent_->processes();
        std::erase_if(unvisited, [&](const Process& process) {
            return !visited.emplace(process.pid, process.start_tick).second;
        });
        if (unvisited.empty()) break;
        visit(unvisited);
    }
}

std::vector<JobParent::ProcessExit> JobTree::reap() {
    std::vector<JobParent::ProcessExit> exits;
    while (const auto ended = parent_->reap()) {
        exits.push_back(*ended);
        if (ended->is_first && !wait_status_) wait_status_ = ended->status;
        reaped_cpu_ += as_duration(ended->used.ru_utime) + as_duration(ended->used.ru_stime);
        peak_memory_.add_ended(ended->used);
    }
    return exits;
}

void JobTree::signal_first(int signal) {
    parent_->await_start();
    parent_->signal_first(signal);
}

bool JobTree::signal_behind_shell(int signal) {
    parent_->await_start();
    const pid_t first = parent_->first_pid().value_or(0);
    if (read_file(fmt::format("/proc/{}/comm", first)) != "bash\n") return false;
    std::vector<Process> catchers;
    std::set<pid_t> covered;
    for (const Process& process : parent_->processes()) {
        const std::string status =
            read_file(fmt::format("/proc/{}/status", process.pid)).value_or("");
        constexpr std::string_view key = "\nSigCgt:";
        const std::size_t at = status.find(key);
        if (process.pid == first || at == std::string::npos) continue;
        const auto caught = std::strtoull(&status[at + key.size()], nullptr, 16);
        if (!covered.contains(process.parent)) {
            if (((caught >> (signal - 1)) & 1U) == 0) continue;
            catchers.push_back(process);
        }
        covered.insert(process.pid);
    }
    parent_->signal(catchers, signal);
    return !catchers.empty();
}

void JobTree::signal_all(int signal) {
    parent_->await_start();
    // Freezing the job keeps a process from forking between being listed and being signalled.
    const bool briefly_frozen = paused_by_ == PauseMethod::none && cgroup_->freeze(true);
    const std::vector<Process> processes = parent_->processes();
    parent_->signal(processes, signal);
    if (briefly_frozen) cgroup_->freeze(false);
    if (signal != SIGTERM) return;
    for (const Process& process : processes) terminated_.emplace(process.pid, process.start_tick);
}

void JobTree::signal_named(std::string_view name, int signal) {
    parent_->await_start();
    std::vector<Process> processes = parent_->processes();
    std::erase_if(processes, [&](const Process& process) {
        return read_file(fmt::format("/proc/{}/comm", process.pid)) != fmt::format("{}\n", name);
    });
    parent_->signal(processes, signal);
}

void JobTree::signal_trees(std::span<const pid_t> roots, int signal) {
    if (roots.empty()) return;
    executor_cgroup_->mark_dirty();
    std::set<pid_t> members{roots.begin(), roots.end()};
    std::vector<Process> chosen;
    for (const Process& process : parent_->processes()) {
        if (!members.contains(process.pid) && !members.contains(process.parent)) continue;
        members.insert(process.pid);
        chosen.push_back(process);
    }
    parent_->signal(chosen, signal);
    parent_->signal(chosen, SIGCONT);
}

std::vector<TreeActivity> JobTree::activity() {
    struct stat input{};
    if (launch_->input) {
        ::stat(launch_->input->c_str(), &input);
    } else {
        ::fstat(input_, &input);
    }
    ActivityQuery query{.input = static_cast<std::int64_t>(input.st_ino)};
    for (const Process& process : parent_->processes()) query.pids.push_back(process.pid);
    return parent_->activity(query);
}

void JobTree::pause() {
    if (paused_by_ != PauseMethod::none) return;
    parent_->await_start();
    paused_by_ = cgroup_->freeze(true) ? PauseMethod::frozen : PauseMethod::stopped;
    if (paused_by_ == PauseMethod::stopped)
        visit_all([&](std::span<const Process> processes) { parent_->signal(processes, SIGSTOP); });
}

void JobTree::resume() {
    if (paused_by_ == PauseMethod::frozen) cgroup_->freeze(false);
    if (paused_by_ == PauseMethod::stopped) {
        // Children are continued first, so that a shell does not find its job stopped.
        std::vector<Process> processes = parent_->processes();
        std::ranges::reverse(processes);
        parent_->signal(processes, SIGCONT);
    }
    paused_by_ = PauseMethod::none;
}

void JobTree::terminate() {
    executor_cgroup_->mark_dirty();
    terminated_.clear();
    signal_all(SIGTERM);
    if (paused_by_ == PauseMethod::frozen) cgroup_->freeze(false);
    // Anybody may have stopped some of the processes, and a stopped process does not act on TERM.
    paused_by_ = PauseMethod::stopped;
    resume();
}

void JobTree::terminate_orphans() {
    std::set<pid_t> adopters{parent_->adopter()};
    std::vector<Process> orphans;
    for (const Process& process : parent_->processes()) {
        if (!adopters.contains(process.parent)) continue;
        if (!terminated_.emplace(process.pid, process.start_tick).second) continue;
        adopters.insert(process.pid);
        orphans.push_back(process);
    }
    parent_->signal(orphans, SIGTERM);
    parent_->signal(orphans, SIGCONT);
}

void JobTree::kill() {
    executor_cgroup_->mark_dirty();
    cgroup_->freeze(true);
    parent_->kill_all(executor_cgroup_->layout());
    cgroup_->freeze(false);
    paused_by_ = PauseMethod::none;
}

void JobTree::move(const RangeSet& from, const RangeSet& to) {
    try {
        if (cgroup_->move_to(to)) return;
    } catch (const Error&) {
        executor_cgroup_->mark_dirty();
    }
    const RangeSet all = affinity_of();
    visit_all([&](std::span<const Process> processes) {
        for (const Process& process : processes)
            move_threads(process.pid, from.empty() ? all : from, to.empty() ? all : to);
    });
}

Duration JobTree::cpu_time() const {
    if (const auto total = cgroup_->cpu_time(); total && cpu_before_) return *total - *cpu_before_;
    Duration sum = reaped_cpu_;
    if (gone()) return sum;
    for (const Process& process : parent_->processes()) sum += process.cpu;
    return sum;
}

}  // namespace rmgr
