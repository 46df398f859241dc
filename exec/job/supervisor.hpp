// Takes one attempt from its launch to its result, and enforces its limits on the way. It never
// waits: the owner calls `advance` on news of a process, after any other call, and at `deadline`.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "core/launch/launch.hpp"
#include "exec/job/job_tree.hpp"
#include "exec/job/leftovers.hpp"

namespace rmgr {

class Supervisor {
public:
    // Called before each try at launching. May throw.
    using StreamSource = std::function<StandardStreams()>;

    // `launch` must outlive it.
    Supervisor(JobParent& parent, ExecutorCgroup& executor_cgroup, const Launch& launch,
               StreamSource streams);

    // The result, once every process is gone. After that, nothing else may be called.
    std::optional<Result> advance();
    [[nodiscard]] Clock::time_point deadline() const;
    // A descriptor to watch, or -1. When it is readable, call `on_oom_event`.
    [[nodiscard]] int oom_event_fd() const { return tree_ ? tree_->oom_event_fd() : -1; }
    void on_oom_event();

    void set_desired_state(DesiredState desired_state);
    // Takes the time, the CPU time and the warning.
    void change_limits(const Limits& limits);
    // The CPUs for a job that is not pinned. None is all of ours.
    void set_shared_cpus(const RangeSet& cpus);
    void signal(int signal, SignalReach reach);
    // Ends the job as `lost`, because its executor has to go.
    void abandon() { stop(Cause::abandoned); }
    // Likewise, but with no grace, because it may be started elsewhere at any moment.
    void expire();
    [[nodiscard]] std::optional<pid_t> first_pid() const {
        return tree_ ? parent_->first_pid() : std::nullopt;
    }
    Progress progress();
    // After the result: the job's TMPDIR may still be there.
    [[nodiscard]] bool has_left_tmpdir() const { return has_left_tmpdir_; }

private:
    enum class Phase : std::uint8_t {
        waiting,      // to launch, until `phase_ends_`
        running,      // or paused
        lingering,    // the first process has ended, and Leftovers decides about the others
        terminating,  // TERM was sent
        killing,
        cleaning_up,  // all are gone, and the parent clears up after them
    };
    // Why we ended the job. The first cause stands.
    enum class Cause : std::uint8_t {
        none,
        cancelled,
        timeout,
        cpu_time,
        out_of_memory,
        abandoned,
        expired,
    };

    std::optional<Result> try_launch();
    void retry_later(const Error& shortage);
    // True if any process has ended.
    bool reap();
    void watch_leftovers();
    void watch(Clock::time_point now);
    void enforce_limits(Clock::time_point now);
    // As run time; not set if there is no warning to give.
    [[nodiscard]] std::optional<Duration> warning_time() const;
    void stop(Cause cause);
    void enter(Phase phase);
    void set_paused(bool paused);
    [[nodiscard]] Duration run_time() const;
    [[nodiscard]] std::optional<std::string> note() const;
    void begin_cleanup();
    [[nodiscard]] bool may_retry(int code) const;
    std::optional<Result> finish();
    [[nodiscard]] Result final_result() const;
    void add_details(Result& result) const;

    JobParent* parent_;
    ExecutorCgroup* executor_cgroup_;
    const Launch* launch_;
    Limits limits_;
    RangeSet shared_cpus_;
    StreamSource streams_;
    std::optional<JobTree> tree_;
    std::optional<Leftovers> leftovers_;
    Duration first_ended_{};  // as run time
    LogReport logs_;

    Phase phase_ = Phase::waiting;
    Cause cause_ = Cause::none;
    Clock::time_point phase_ends_;
    Clock::time_point created_ = Clock::now();
    Backoff retries_;
    std::optional<std::string> shortage_;
    bool tried_fresh_cgroup_ = false;

    std::optional<WallTime> started_at_;
    Clock::time_point clock_start_;  // moved forward by each pause
    std::optional<Clock::time_point> paused_since_;
    Clock::time_point gone_since_;
    Clock::time_point next_sample_;
    std::optional<Backoff> quick_samples_;
    Clock::time_point next_cpu_check_;
    bool stop_requested_ = false;  // whether or not that became the cause of its end
    bool warned_ = false;
    bool refused_a_fork_ = false;
    bool has_left_tmpdir_ = false;
};

}  // namespace rmgr
