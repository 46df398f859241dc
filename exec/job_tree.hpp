// All the processes of one job. This process must be a subreaper with no other children: then every
// process of the job stays its descendant, and having no children proves that all are gone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>

#include "exec/cgroup/lease.hpp"
#include "exec/launcher.hpp"

namespace rmgr {

class JobTree {
public:
    // Starts the first process. Throws.
    JobTree(Launcher& launcher, CgroupLease& lease, const Launch& launch,
            const StandardStreams& streams);

    [[nodiscard]] pid_t first_pid() const { return first_.pid; }
    // Collects the processes that have ended, and says whether there were any.
    bool reap();
    [[nodiscard]] std::optional<int> wait_status() const { return wait_status_; }  // of the first
    [[nodiscard]] bool gone() const { return gone_; }

    void signal_first(int signal) const;
    void signal_all(int signal);
    void pause();
    void resume();
    // Sends TERM to all, and lets them run.
    void terminate();
    // Sends TERM to those that `terminate` missed, if the parent who might end them has died.
    void terminate_orphans();
    void kill();

    void sample_memory();
    [[nodiscard]] bool out_of_memory() const { return cgroup_->oom_kills() > 0; }
    [[nodiscard]] bool reached_memory_limit() const { return cgroup_->reached_memory_limit(); }
    [[nodiscard]] int oom_alarm() const { return cgroup_->oom_alarm(); }
    [[nodiscard]] Usage usage() const;

private:
    using Identity = std::pair<pid_t, std::int64_t>;
    enum class Hold : std::uint8_t { none, frozen, stopped };

    CgroupLease* lease_;
    Cgroup* cgroup_;
    std::optional<Duration> cpu_before_;
    Child first_;
    std::optional<int> wait_status_;
    bool gone_ = false;
    Hold hold_ = Hold::none;
    std::set<Identity> terminated_;
    Duration reaped_cpu_{};
    std::optional<Bytes> peak_memory_;
};

}  // namespace rmgr
