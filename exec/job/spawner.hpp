// The Spawner is the only code that creates a job's first process. It always runs as the job's
// user.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/launch/launch.hpp"
#include "exec/cgroup/cgroup.hpp"
#include "exec/job/launch_failure.hpp"
#include "exec/process/clone.hpp"
#include "exec/process/priority.hpp"
#include "exec/process/soft_limits.hpp"

namespace rmgr {

// The job gets these streams where its Launch names no file. Each is above 2, or -1 for /dev/null.
struct StandardStreams {
    std::array<int, 3> descriptors{-1, -1, -1};
    int terminal = -1;             // becomes the job's controlling terminal
    std::array<bool, 3> is_log{};  // the stream leads to the file that the Launch names
};

// The calling process must not ignore any signal, or its jobs would too.
class Spawner {
public:
    // A sibling is a child of our own parent, which therefore reaps it.
    enum class Relation : std::uint8_t { child, sibling };

    explicit Spawner(Relation relation = Relation::child);

    // Starts the job's first process, which applies `affinity` itself and dies with its parent.
    // Throws if no process can be created.
    Child start(const Launch& launch, const StandardStreams& streams, const CgroupEntry& cgroup,
                const Placement& affinity);
    // Returns why the last child could not execute the job's program, if so. It is valid once that
    // child has ended.
    [[nodiscard]] std::optional<LaunchFailure> failure() const { return *failure_; }
    // Returns the session of the last child.
    [[nodiscard]] pid_t session() const { return session_; }

private:
    const std::vector<LimitChange>& limit_changes(const Context& context);

    UniqueFd null_;
    SharedReport<std::optional<LaunchFailure>> failure_;
    SharedReport<pid_t> forked_;  // the job's first process, if the child is its terminal's leader
    pid_t session_ = 0;
    Relation relation_;
    pid_t parent_;
    bool can_clone_into_cgroup_ = true;
    // These are cached because most jobs have the same limits as the previous one.
    std::vector<std::string> last_limits_;
    std::vector<LimitChange> last_changes_;
    Priority last_priority_;
    std::int64_t own_oom_adjustment_;
};

}  // namespace rmgr
