// The job agent starts jobs on a shared instance. It runs as the job's user and in the job's
// cgroup, so it can open or remove only what that user could. Its reports are trusted only about
// that user's own job. It serves one user's tasks in turn, and exits when its link closes.
#pragma once

#include <span>
#include <string>

#include "core/messages/worker.hpp"
#include "exec/job/parent.hpp"

namespace rmgr {

// The executor sends this. The AgentReport that answers it has the pid, or the cause of failure.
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

// The executor sends this when the job's processes are gone. An AgentReport follows the cleanup.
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

// The agent answers an ActivityQuery with this.
struct ActivityReport {
    static constexpr std::string_view type = "activity_report";
    std::vector<TreeActivity> trees;

    static void fields(auto& self, auto& visit) { visit("trees", self.trees); }
};

int job_agent_main(std::span<const std::string> arguments);

}  // namespace rmgr
