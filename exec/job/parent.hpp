// A JobParent creates a job's processes, reaps them and signals them, for one job at a time. On a
// personal instance that is the executor itself, and on a shared one it is the privileged helper.
#pragma once

#include <sys/resource.h>

#include <optional>
#include <span>
#include <vector>

#include "core/launch/launch.hpp"
#include "exec/job/log_thread.hpp"
#include "exec/job/spawner.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/tree_activity.hpp"

namespace rmgr {

class JobParent {
public:
    struct ProcessExit {
        bool is_first = false;  // it was the job's first process
        int status = 0;
        rusage used{};
        pid_t pid = 0;
    };
    // This says why the first process could not execute the job's program.
    struct Failure {
        LaunchFailure::Step step = LaunchFailure::Step::program;
        int code = 0;
        std::string message;

        static void fields(auto& self, auto& visit) {
            visit("step", self.step);
            visit("code", self.code);
            visit("message", self.message);
        }
    };
    struct Outcome {
        std::optional<Failure> failure;
        bool untidy = false;  // the job's TMPDIR may still be there
        LogReport logs;
    };

    JobParent() = default;
    JobParent(const JobParent&) = delete;
    JobParent& operator=(const JobParent&) = delete;
    virtual ~JobParent() = default;

    // `prepare` is called before the job's cgroup is acquired, and `start` after. `start` throws.
    virtual void prepare(const Launch& /*launch*/) {}
    virtual void start(const Launch& launch, const StandardStreams& streams, const Cgroup& cgroup,
                       const Placement& affinity) = 0;
    // Waits briefly for a start that is in progress, so that a signal finds a process.
    virtual void await_start() {}
    [[nodiscard]] virtual std::optional<pid_t> first_pid() const = 0;
    [[nodiscard]] virtual pid_t adopter() const = 0;  // the process that adopts the job's orphans

    // Returns a process that has ended. When there is none, `gone` says whether any is left.
    virtual std::optional<ProcessExit> reap() = 0;
    [[nodiscard]] virtual bool gone() const = 0;
    // Parents come before their children.
    [[nodiscard]] virtual std::vector<Process> processes() const = 0;
    virtual std::vector<TreeActivity> activity(const ActivityQuery& query) = 0;
    // Returns why the job's output cannot be written just now, if so.
    [[nodiscard]] virtual std::optional<std::string> log_problem() const { return std::nullopt; }
    virtual void signal(std::span<const Process> processes, int signal) = 0;
    virtual void signal_first(int signal) = 0;
    // The cgroup is frozen before this, and thawed after it.
    virtual void kill_all(const CgroupLayout& cgroup) = 0;

    // Cleans up once all processes are gone. Returns nothing while that is in progress, unless
    // `give_up` is set.
    virtual std::optional<Outcome> close(const Launch& launch, bool give_up) = 0;
};

// Explains the failure of the last process that `spawner` started, once that process has ended.
std::optional<JobParent::Failure> failure_of(const Spawner& spawner, const Launch& launch);

// This process must be a subreaper with no other children: then every process of the job stays its
// descendant, and having no children proves that all are gone.
class DirectParent final : public JobParent {
public:
    void start(const Launch& launch, const StandardStreams& streams, const Cgroup& cgroup,
               const Placement& affinity) override;
    [[nodiscard]] std::optional<pid_t> first_pid() const override { return first_.pid; }
    [[nodiscard]] pid_t adopter() const override;
    std::optional<ProcessExit> reap() override;
    [[nodiscard]] bool gone() const override { return gone_; }
    [[nodiscard]] std::vector<Process> processes() const override;
    std::vector<TreeActivity> activity(const ActivityQuery& query) override {
        return activity_of(query, spawner_.session());
    }
    void signal(std::span<const Process> processes, int signal) override;
    void signal_first(int signal) override;
    void kill_all(const CgroupLayout& cgroup) override;
    std::optional<Outcome> close(const Launch& launch, bool give_up) override;
    [[nodiscard]] std::optional<std::string> log_problem() const override;

    // The owner calls `on_ready` when one of these is ready.
    [[nodiscard]] std::array<pollfd, 2> poll_fds() const;
    void on_ready();

private:
    Spawner spawner_;
    std::optional<LogThread> logs_;
    Child first_;
    bool gone_ = false;
};

}  // namespace rmgr
