// How an executor of a shared instance runs another user's job. Its keeper starts an agent as that
// user, and the agent makes the job's first process a child of the keeper. The job is then all that
// is in the cgroup but the agent.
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
        std::optional<Link> link;              // not set once it has closed, or made no sense
        pid_t pid = 0;                         // known once the keeper has answered
        std::vector<std::string> environment;  // of its last launch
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
        bool first_ended = false;  // or there never was one
        bool gone = false;
    };

    void start_agent(const Launch& launch, const StandardStreams& streams);
    void stop_agent();
    void take(const launcher::Report& report);
    [[nodiscard]] bool awaits_agent() const;
    void read_agent();
    // Gives the agent a moment to answer.
    void await_agent(const std::function<bool()>& is_waiting);
    void take(const AgentReport& report);
    [[nodiscard]] std::vector<pid_t> pids() const;

    HelperLink helper_;
    ExecutorCgroup* executor_cgroup_;
    pid_t helper_pid_ = 0;
    std::optional<Agent> agent_;  // until the keeper has reaped it
    Job job_;
    Clock::time_point last_change_;
};

}  // namespace rmgr
