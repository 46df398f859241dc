#include "core/control/reports/stall.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr::control {
namespace {

std::string continue_command(const StoppedProcess& process) {
    return fmt::format("kill -CONT {}", process.pid);
}

Stall stall_from(const StoppedProcess& process, const NodeInfo& info) {
    return {fmt::format("is stalled: the {} (pid {}) on {} is stopped", process.role, process.pid,
                        printable(info.machine.name)),
            {{continue_command(process), fmt::format("the {} continues", process.role)}}};
}

}  // namespace

std::optional<Stall> stall_of(const AttemptKey& key, const State& state,
                              const NodeRegistry& nodes) {
    const auto attempt = state.cluster().attempts().find(key);
    if (attempt == state.cluster().attempts().end()) return std::nullopt;
    for (const Share& share : attempt->second.allocation) {
        const NodeInfo& info = nodes.at(share.node);
        // A job that has started no longer needs the launcher.
        const auto worker = std::ranges::find(info.stopped, "worker", &StoppedProcess::role);
        if (worker != info.stopped.end()) return stall_from(*worker, info);
        for (const StoppedProcess& executor : info.stopped_executors) {
            if (std::ranges::count(executor.attempts, key) > 0) return stall_from(executor, info);
        }
    }
    return std::nullopt;
}

std::optional<Stall> stall_of(JobId id, const State& state, const NodeRegistry& nodes) {
    const ClusterState& cluster = state.cluster();
    for (const AttemptKey& key : cluster.attempts_of(id)) {
        if (auto stall = stall_of(key, state, nodes)) return stall;
    }
    if (!cluster.next_task(cluster.jobs().at(id))) return std::nullopt;
    if (state.disk_problem()) {
        return Stall{
            fmt::format("waits until the broker can write to its {}; 'rmgr status' says what to do",
                        state.disk().folder_problem ? "state folder" : "disk")};
    }
    // In a pool the job may start elsewhere, and the scheduler knows which nodes are unavailable.
    const NodeInfo& own = nodes.at(local_node);
    if (nodes.is_pool() || own.stopped.empty()) return std::nullopt;
    return stall_from(own.stopped.front(), own);
}

std::vector<Limitation> stopped_processes(const NodeRegistry& nodes) {
    std::vector<Limitation> problems;
    for (const auto& [node, info] : nodes.all()) {
        const auto add = [&, &name = info.machine.name](const StoppedProcess& process,
                                                        const std::string& effect) {
            problems.push_back({process.role,
                                fmt::format("the {} (pid {}) on {} is stopped by a signal, so {}",
                                            process.role, process.pid, name, effect),
                                fmt::format("'{}' continues it", continue_command(process))});
        };
        for (const StoppedProcess& process : info.stopped) add(process, "no job starts there");
        for (const StoppedProcess& executor : info.stopped_executors) {
            add(executor, executor.attempts.empty() ? "the next job that it gets will not start"
                                                    : fmt::format("job {} cannot start or end",
                                                                  executor.attempts.front().job));
        }
    }
    return problems;
}

}  // namespace rmgr::control
