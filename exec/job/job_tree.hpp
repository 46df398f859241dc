// A JobTree signals, pauses and measures all processes of one job.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <utility>

#include "core/launch/launch.hpp"
#include "exec/cgroup/executor_cgroup.hpp"
#include "exec/job/parent.hpp"
#include "exec/job/peak_memory.hpp"

namespace rmgr {

class JobTree {
public:
    // Starts the first process. An unpinned job runs on `shared_cpus`, or on all CPUs if that is
    // empty. Throws.
    JobTree(JobParent& parent, ExecutorCgroup& executor_cgroup, const Launch& launch,
            const StandardStreams& streams, const RangeSet& shared_cpus);

    // Collects the processes that have ended.
    std::vector<JobParent::ProcessExit> reap();
    // Returns the wait status of the first process, once it has ended.
    [[nodiscard]] std::optional<int> wait_status() const { return wait_status_; }
    [[nodiscard]] bool gone() const { return parent_->gone(); }

    void signal_first(int signal);
    // If the first process is bash, signals the topmost of its descendants that catch the signal.
    // Returns false if it signalled none.
    bool signal_behind_shell(int signal);
    void signal_all(int signal);
    void signal_named(std::string_view name, int signal);
    // Signals these processes and their descendants.
    void signal_trees(std::span<const pid_t> roots, int signal);
    // Describes what the remaining processes are doing, once the first has ended.
    std::vector<TreeActivity> activity();
    void pause();
    void resume();
    // Sends TERM to all processes, and resumes them.
    void terminate();
    // Sends TERM to the processes that `terminate` missed, if their parent has died.
    void terminate_orphans();
    void kill();

    // Moves an unpinned job when the shared CPUs change.
    void move(const RangeSet& from, const RangeSet& to);

    void sample_memory() { peak_memory_.sample(*cgroup_, *parent_); }
    [[nodiscard]] bool was_refused_a_fork() const { return cgroup_->refused_forks() > 0; }
    [[nodiscard]] Duration cpu_time() const;
    [[nodiscard]] bool out_of_memory() const { return cgroup_->oom_kills() > 0; }
    [[nodiscard]] bool reached_memory_limit() const { return cgroup_->reached_memory_limit(); }
    [[nodiscard]] int oom_event_fd() const { return cgroup_->oom_event_fd(); }
    void read_oom_events() { cgroup_->read_oom_events(); }
    [[nodiscard]] Usage usage() const { return {cpu_time(), peak_memory_.value(*cgroup_)}; }

private:
    using Identity = std::pair<pid_t, std::int64_t>;
    enum class PauseMethod : std::uint8_t { none, frozen, stopped };

    void visit_all(const std::function<void(std::span<const Process>)>& visit) const;

    JobParent* parent_;
    ExecutorCgroup* executor_cgroup_;
    Cgroup* cgroup_;
    const Launch* launch_;
    int input_;  // the job's standard input, unless its launch names a file
    std::optional<Duration> cpu_before_;
    std::optional<int> wait_status_;
    PauseMethod paused_by_ = PauseMethod::none;
    std::set<Identity> terminated_;
    Duration reaped_cpu_{};
    PeakMemory peak_memory_;
};

}  // namespace rmgr
