#include "exec/job/parent.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/launch/launch.hpp"

namespace rmgr {

std::optional<Parent::Failure> failure_of(const Spawner& spawner, const Launch& launch) {
    const auto failure = spawner.failure();
    if (!failure) return std::nullopt;
    return Parent::Failure{failure->step, failure->code, explain(*failure, launch).line()};
}

void OwnParent::start(const Launch& launch, const StandardStreams& streams, const Cgroup& cgroup,
                      const Placement& affinity) {
    StandardStreams with_logs = streams;
    logs_.emplace(launch, with_logs);
    first_ = spawner_.start(launch, with_logs, cgroup.entrance(), affinity);
    gone_ = false;
}

pid_t OwnParent::adopter() const {
    return ::getpid();
}

std::optional<Parent::Ending> OwnParent::reap() {
    Ending ending;
    const pid_t pid = ::wait4(-1, &ending.status, WNOHANG | __WALL, &ending.used);
    gone_ = pid < 0 && errno == ECHILD;
    ending.pid = pid;
    ending.is_first = pid == first_.pid;
    return pid > 0 ? std::optional{ending} : std::nullopt;
}

std::vector<Process> OwnParent::processes() const {
    return descendants_of(::getpid());
}

void OwnParent::signal(std::span<const Process> processes, int signal) {
    for (const Process& process : processes) send_signal(process, signal);
}

void OwnParent::signal_first(int signal) {
    send_signal(first_.pidfd.get(), signal);
}

void OwnParent::kill_all(const CgroupLayout& cgroup) {
    kill_members(cgroup);
    // Those with no cgroup, or that have left it.
    signal(processes(), SIGKILL);
}

std::optional<Parent::Closure> OwnParent::close(const Launch& launch, bool give_up) {
    const bool written = logs_.value().finish();
    if (!written && !give_up) return std::nullopt;
    LogReport report = logs_.value().report();
    if (!written && !report.problem) report.problem = "the disk of its log does not answer";
    logs_.reset();
    first_ = {};
    if (written) discard_empty_log(launch);
    return Closure{.failure = failure_of(spawner_, launch), .logs = std::move(report)};
}

std::optional<std::string> OwnParent::log_problem() const {
    return logs_ ? logs_->report().problem : std::nullopt;
}

std::array<pollfd, 2> OwnParent::interests() const {
    return logs_ ? logs_->interests() : std::array{pollfd{.fd = -1}, pollfd{.fd = -1}};
}

void OwnParent::hear() {
    if (logs_) logs_->hear();
}

}  // namespace rmgr
