#include "exec/job/parent.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/launch/launch.hpp"

namespace rmgr {

std::optional<JobParent::Failure> failure_of(const Spawner& spawner, const Launch& launch) {
    const auto failure = spawner.failure();
    if (!failure) return std::nullopt;
    return JobParent::Failure{failure->step, failure->code, explain(*failure, launch).line()};
}

void DirectParent::start(const Launch& launch, const StandardStreams& streams, const Cgroup& cgroup,
                         const Placement& affinity) {
    StandardStreams with_logs = streams;
    logs_.emplace(launch, with_logs);
    first_ = spawner_.start(launch, with_logs, cgroup.entry(), affinity);
    gone_ = false;
}

pid_t DirectParent::adopter() const {
    return ::getpid();
}

std::optional<JobParent::ProcessExit> DirectParent::reap() {
    ProcessExit ended;
    const pid_t pid = ::wait4(-1, &ended.status, WNOHANG | __WALL, &ended.used);
    gone_ = pid < 0 && errno == ECHILD;
    ended.pid = pid;
    ended.is_first = pid == first_.pid;
    return pid > 0 ? std::optional{ended} : std::nullopt;
}

std::vector<Process> DirectParent::processes() const {
    return descendants_of(::getpid());
}

void DirectParent::signal(std::span<const Process> processes, int signal) {
    for (const Process& process : processes) send_signal(process, signal);
}

void DirectParent::signal_first(int signal) {
    send_signal(first_.pidfd.get(), signal);
}

void DirectParent::kill_all(const CgroupLayout& cgroup) {
    kill_members(cgroup);
    // This reaches the processes that have no cgroup, or that have left it.
    signal(processes(), SIGKILL);
}

std::optional<JobParent::Outcome> DirectParent::close(const Launch& launch, bool give_up) {
    const bool written = logs_.value().finish();
    if (!written && !give_up) return std::nullopt;
    LogReport report = logs_.value().report();
    if (!written && !report.problem)
        report.problem = "the disk that holds its log does not respond";
    logs_.reset();
    first_ = {};
    if (written) discard_empty_log(launch);
    return Outcome{.failure = failure_of(spawner_, launch), .logs = std::move(report)};
}

std::optional<std::string> DirectParent::log_problem() const {
    return logs_ ? logs_->report().problem : std::nullopt;
}

std::array<pollfd, 2> DirectParent::poll_fds() const {
    return logs_ ? logs_->poll_fds() : std::array{pollfd{.fd = -1}, pollfd{.fd = -1}};
}

void DirectParent::on_ready() {
    if (logs_) logs_->on_ready();
}

}  // namespace rmgr
