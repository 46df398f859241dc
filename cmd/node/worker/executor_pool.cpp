#include "cmd/node/worker/executor_pool.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "core/launch/launch.hpp"
#include "exec/process/processes.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

constexpr std::size_t max_idle = 2;
constexpr Duration idle_time = std::chrono::seconds{1};
// If an adopted executor does not answer within this time, its journal is used instead.
constexpr Duration hello_timeout = std::chrono::seconds{2};
// A pinned job waits at most this long for running jobs to leave its CPUs.
constexpr Duration move_timeout = std::chrono::milliseconds{500};
// A ForgetOrder waits at most this long for a launch that it can be sent with.
constexpr Duration stored_delay = std::chrono::milliseconds{20};
// While an adopted executor runs a job, we check this often whether a signal has stopped it.
constexpr Duration adopted_check_interval = std::chrono::seconds{2};

}  // namespace

ExecutorPool::ExecutorPool(ExecutorHandle::Owner owner)
    : owner_(std::move(owner)),
      start_backoff_(*owner_.loop, [] {}),
      hello_timer_(*owner_.loop,
                   [this] { std::ranges::for_each(executors_, &ExecutorHandle::stop_waiting); }),
      trim_(*owner_.loop, [this] { stop_idle(max_idle); }),
      move_timer_(*owner_.loop, [] {}),
      stored_delay_(*owner_.loop,
                    [this] { std::ranges::for_each(executors_, &ExecutorHandle::send_stored); }),
      adopted_check_(*owner_.loop, [this] { check_adopted(); }),
      reaper_(*owner_.loop, SIGCHLD, [this] { on_child_signal(); }) {}

void ExecutorPool::on_child_signal() {
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        const auto executor = std::ranges::find(executors_, pid, &ExecutorHandle::pid);
        if (executor != executors_.end()) executor->set_stopped(WIFSTOPPED(status));
    }
}

void ExecutorPool::check_adopted() {
    for (ExecutorHandle& executor : executors_) {
        if (executor.is_adopted())
            executor.set_stopped(find_process(executor.pid()).value_or(Process{}).stopped);
    }
}

std::vector<StoppedProcess> ExecutorPool::stopped() const {
    std::vector<StoppedProcess> processes;
    for (const ExecutorHandle& executor : executors_) {
        if (auto process = executor.stopped()) processes.push_back(std::move(*process));
    }
    return processes;
}

void ExecutorPool::open() {
    std::set<std::string> names = owner_.spool->executors();
    // A cgroup whose journal is gone is emptied and removed like any dead executor's.
    for (const CgroupFolder& folder : owner_.cgroup.folders) {
        for (std::string& name : subfolders_of(folder.path)) names.insert(std::move(name));
    }
    auto running =
        names.empty() ? std::map<std::string, Process>{} : owner_.spool->running_executors();
    acquire();
    for (const std::string& name : names) executors_.emplace_back(owner_, name, running[name].pid);
    if (!accounted_for()) hello_timer_.start(hello_timeout);
}

bool ExecutorPool::accounted_for() const {
    return std::ranges::all_of(executors_, &ExecutorHandle::accounted_for);
}

ExecutorHandle* ExecutorPool::acquire(const std::optional<RunAs>& run_as) {
    ExecutorHandle* first_ready = nullptr;
    for (ExecutorHandle& executor : executors_) {
        if (!executor.ready()) continue;
        if (!run_as || executor.last_user() == run_as->user) return &executor;
        if (first_ready == nullptr) first_ready = &executor;
    }
    if (first_ready != nullptr) return first_ready;
    if (start_backoff_.running()) return nullptr;
    try {
        return &executors_.emplace_back(owner_);
    } catch (const Error& error) {
        back_off(error.line());
        return nullptr;
    }
}

void ExecutorPool::back_off(std::string shortage) {
    shortage_ = std::move(shortage);
    start_backoff_.start(backoff_.next());
}

void ExecutorPool::set_shared_cpus(const RangeSet& cpus) {
    owner_.shared_cpus = cpus;
    for (ExecutorHandle& executor : executors_) {
        if (!executor.idle()) executor.send_shared_cpus();
    }
    if (std::ranges::any_of(executors_, &ExecutorHandle::moving)) move_timer_.start(move_timeout);
}

bool ExecutorPool::moving() const {
    return move_timer_.running() && std::ranges::any_of(executors_, &ExecutorHandle::moving);
}

void ExecutorPool::process_pending() {
    executors_.remove_if([](const ExecutorHandle& executor) { return executor.finished(); });
    for (ExecutorHandle& executor : executors_)
        executor.outdated() && executor.idle() ? executor.stop() : executor.flush();
    if (hello_timer_.running() && accounted_for()) hello_timer_.stop();
    const auto needs_checks = [](const ExecutorHandle& executor) {
        return executor.is_adopted() && (!executor.idle() || executor.stopped());
    };
    if (!adopted_check_.running() && std::ranges::any_of(executors_, needs_checks))
        adopted_check_.start(adopted_check_interval);
    if (!moving()) move_timer_.stop();
    if (std::ranges::none_of(executors_, &ExecutorHandle::has_stored)) {
        stored_delay_.stop();
    } else if (!stored_delay_.running()) {
        stored_delay_.start(stored_delay);
    }
    if (!trim_.running() &&
        std::cmp_greater(std::ranges::count_if(executors_, &ExecutorHandle::idle), max_idle)) {
        trim_.start(idle_time);
    }
}

bool ExecutorPool::prepare_exit() {
    for (ExecutorHandle& executor : executors_) {
        executor.send_stored();
        executor.flush();
    }
    stop_idle(0);
    return accounted_for() && std::ranges::none_of(executors_, &ExecutorHandle::busy);
}

void ExecutorPool::stop_idle(std::size_t keep) {
    for (std::size_t idle = 0; ExecutorHandle & executor : executors_) {
        if (executor.idle() && ++idle > keep) executor.stop();
    }
}

}  // namespace rmgr
