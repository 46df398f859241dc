// The process that starts jobs on a shared instance. It is the job's user's, and lives in the job's
// cgroup, so whatever it opens or removes, that user could have. Nothing that it says is trusted
// beyond that user's own job. It serves one user's tasks in turn, and ends when its link closes.
#pragma once

#include <span>
#include <string>

#include "core/messages/worker.hpp"
#include "exec/job/parent.hpp"

namespace rmgr {

// Executor: answered by an AgentReport with the pid, or with why there is no process.
struct AgentLaunch {
    static constexpr std::string_view type = "start";
    LaunchOrder order;
    Placement affinity;

    static void fields(auto& self, auto& visit) {
        LaunchOrder::fields(self.order, visit);
        visit("affinity_cpus", self.affinity.cpus);
        visit("affinity_nodes", self.affinity.memory_nodes);
    }
};

// Executor: the job's processes are gone. Answered by an AgentReport once all is tidy.
struct CleanupOrder {
    static constexpr std::string_view type = "tidy";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct AgentReport {
    static constexpr std::string_view type = "agent_report";
    std::optional<pid_t> pid;
    std::optional<JobParent::Failure> failure;
    LogReport logs;

    static void fields(auto& self, auto& visit) {
        visit("pid", self.pid);
        visit("failure", self.failure);
        visit("logs", self.logs);
    }
};

// The answer to an ActivityQuery.
struct ActivityReport {
    static constexpr std::string_view type = "activity_report";
    std::vector<TreeActivity> trees;

    static void fields(auto& self, auto& visit) { visit("trees", self.trees); }
};

int job_agent_main(std::span<const std::string> arguments);

}  // namespace rmgr
