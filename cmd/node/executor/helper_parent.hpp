// Runs another user's job for an executor of a shared instance. The privileged helper starts a job
// agent as that user, and the agent makes the job's first process a child of the helper. The job is
// then every process in the cgroup except the agent.
#pragma once

#include <poll.h>

#include <array>
#include <deque>

#include "cmd/io/link.hpp"
#include "cmd/node/executor/helper_link.hpp"
#include "cmd/node/executor/job_agent.hpp"
#include "core/launch/launch.hpp"
#include "exec/cgroup/executor_cgroup.hpp"

namespace rmgr {

class HelperParent final : public JobParent {
public:
    HelperParent(UniqueFd helper, ExecutorCgroup& executor_cgroup);

    void prepare(const Launch& launch) override;
    void start(const Launch& launch, const StandardStreams& streams, const Cgroup& cgroup,
               const Placement& affinity) override;
    void await_start() override;
    [[nodiscard]] std::optional<pid_t> first_pid() const override { return job_.first; }
    [[nodiscard]] pid_t adopter() const override { return helper_pid_; }
    std::optional<ProcessExit> reap() override;
    [[nodiscard]] bool gone() const override { return job_.gone; }
    [[nodiscard]] std::vector<Process> processes() const override;
    std::vector<TreeActivity> activity(const ActivityQuery& query) override;
    void signal(std::span<const Process> processes, int signal) override;
    void signal_first(int signal) override;
    void kill_all(const CgroupLayout& cgroup) override;
    std::optional<Outcome> close(const Launch& launch, bool give_up) override;

    // The owner calls `on_ready` when one of these is ready, and `on_deadline` at the deadline.
    [[nodiscard]] std::array<pollfd, 2> poll_fds() const;
    void on_ready(bool helper, bool agent);
    [[nodiscard]] Clock::time_point deadline() const;
    void on_deadline();

private:
    struct Agent {
        RunAs run_as;
        bool attached = false;                 // it holds the streams of one job
        std::optional<Link> link;              // reset when it closes or breaks the protocol
        pid_t pid = 0;                         // known once the helper has answered
        std::vector<std::string> environment;  // that of the agent's last launch
    };
    struct Job {
        enum class Stage : std::uint8_t { none, starting, running, cleaning_up, clean };
        Stage stage = Stage::none;
        const Cgroup* cgroup = nullptr;
        std::optional<pid_t> first;
        std::optional<Failure> failure;
        LogReport logs;
        std::vector<TreeActivity> activity;
        bool awaits_activity = false;
        std::deque<launcher::Report> exits;
        bool awaited = false;
        bool first_ended = false;  // also true if no process was started
        bool gone = false;
    };

    void start_agent(const Launch& launch, const StandardStreams& streams);
    void stop_agent();
    void take(const launcher::Report& report);
    [[nodiscard]] bool awaits_agent() const;
    void read_agent();
    // Waits briefly for the agent to answer.
    void await_agent(const std::function<bool()>& is_waiting);
    void take(const AgentReport& report);
    [[nodiscard]] std::vector<pid_t> pids() const;

    HelperLink helper_;
    ExecutorCgroup* executor_cgroup_;
    pid_t helper_pid_ = 0;
    std::optional<Agent> agent_;  // set until the helper has reaped the agent
    Job job_;
    Clock::time_point last_change_;
};

}  // namespace rmgr
