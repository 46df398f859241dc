// The Supervisor takes one attempt from its launch to its result, and enforces its limits. It never
// blocks: the owner calls `advance` when a process changes state, after any other call, and at
// `deadline`.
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
    // This is called before each try at launching, and may throw.
    using StreamSource = std::function<StandardStreams()>;

    // `launch` must outlive this object.
    Supervisor(JobParent& parent, ExecutorCgroup& executor_cgroup, const Launch& launch,
               StreamSource streams);

    // Returns the result once every process is gone. After that, only `has_left_tmpdir` may be
    // called.
    std::optional<Result> advance();
    [[nodiscard]] Clock::time_point deadline() const;
    // The owner calls `on_oom_event` when this descriptor is readable. It may be -1.
    [[nodiscard]] int oom_event_fd() const { return tree_ ? tree_->oom_event_fd() : -1; }
    void on_oom_event();

    void set_desired_state(DesiredState desired_state);
    // Only the time limit, the CPU time limit and the warning can change.
    void change_limits(const Limits& limits);
    // Sets the CPUs for an unpinned job. An empty set means all of ours.
    void set_shared_cpus(const RangeSet& cpus);
    void signal(int signal, SignalReach reach);
    // Ends the job as `lost`, because its executor has to exit.
    void abandon() { stop(Cause::abandoned); }
    // Ends the job as `lost` with no grace period, because it may be started elsewhere at any
    // moment.
    void expire();
    [[nodiscard]] std::optional<pid_t> first_pid() const {
        return tree_ ? parent_->first_pid() : std::nullopt;
    }
    Progress progress();
    // Returns true, after the result, if the job's TMPDIR may still exist.
    [[nodiscard]] bool has_left_tmpdir() const { return has_left_tmpdir_; }

private:
    enum class Phase : std::uint8_t {
        waiting,      // for the next try at launching, until `phase_ends_`
        running,      // or paused
        lingering,    // the first process has ended, and Leftovers decides about the others
        terminating,  // TERM was sent
        killing,
        cleaning_up,  // all processes are gone, and the parent cleans up after them
    };
    // This is why we ended the job. Only the first cause is kept.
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
    // Returns true if any process has ended.
    bool reap();
    void watch_leftovers();
    void watch(Clock::time_point now);
    void enforce_limits(Clock::time_point now);
    // Returns the run time at which the warning signal is due, if there is one.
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
    Duration first_ended_{};  // the run time at which the first process ended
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
    bool stop_requested_ = false;  // even if the job ended for another cause
    bool warned_ = false;
    bool refused_a_fork_ = false;
    bool has_left_tmpdir_ = false;
};

}  // namespace rmgr
