#include "cmd/broker/reports/stall.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr {
namespace {

std::string continue_command(const StoppedProcess& process) {
    return fmt::format("kill -CONT {}", process.pid);
}

Stall stall_from(const StoppedProcess& process, const Post& post) {
    return {fmt::format("is stalled: the {} (pid {}) on {} is stopped", process.role, process.pid,
                        printable(post.machine.name)),
            {{continue_command(process), fmt::format("the {} continues", process.role)}}};
}

}  // namespace

std::optional<Stall> stall_of(const AttemptKey& key, const Books& books, const Roster& roster) {
    const auto attempt = books.cluster().attempts().find(key);
    if (attempt == books.cluster().attempts().end()) return std::nullopt;
    for (const Share& share : attempt->second.allocation) {
        const Post& post = roster.at(share.node);
        // A job that has started no longer needs the launcher.
        const auto worker = std::ranges::find(post.stopped, "worker", &StoppedProcess::role);
        if (worker != post.stopped.end()) return stall_from(*worker, post);
        for (const StoppedProcess& executor : post.stopped_executors) {
            if (std::ranges::count(executor.attempts, key) > 0) return stall_from(executor, post);
        }
    }
    return std::nullopt;
}

std::optional<Stall> stall_of(JobId id, const Books& books, const Roster& roster) {
    const ClusterState& cluster = books.cluster();
    for (const AttemptKey& key : cluster.attempts_of(id)) {
        if (auto stall = stall_of(key, books, roster)) return stall;
    }
    if (!cluster.next_task(cluster.jobs().at(id))) return std::nullopt;
    if (books.shortage()) {
        return Stall{
            fmt::format("waits until the broker can write to its {}; 'rmgr status' has "
                        "the remedy",
                        books.folder().problem() ? "state folder" : "disk")};
    }
    // In a pool the job may start elsewhere, and the scheduler knows which nodes are away.
    const Post& own = roster.at(local_node);
    if (roster.posts().size() > 1 || own.stopped.empty()) return std::nullopt;
    return stall_from(own.stopped.front(), own);
}

std::vector<Limitation> stopped_processes(const Roster& roster) {
    std::vector<Limitation> problems;
    for (const auto& [node, post] : roster.posts()) {
        const auto add = [&, &name = post.machine.name](const StoppedProcess& process,
                                                        const std::string& effect) {
            problems.push_back({process.role,
                                fmt::format("the {} (pid {}) on {} is stopped by a signal, so {}",
                                            process.role, process.pid, name, effect),
                                fmt::format("'{}' continues it", continue_command(process))});
        };
        for (const StoppedProcess& process : post.stopped) add(process, "no job starts there");
        for (const StoppedProcess& executor : post.stopped_executors) {
            add(executor, executor.attempts.empty() ? "the next job that it gets will not start"
                                                    : fmt::format("job {} cannot start or end",
                                                                  executor.attempts.front().job));
        }
    }
    return problems;
}

}  // namespace rmgr
