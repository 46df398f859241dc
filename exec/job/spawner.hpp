// The one place where a job's first process is made, always by a process of the job's own user.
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

// What the job gets where its Launch names no file. These are above 2, or -1 for /dev/null.
struct StandardStreams {
    std::array<int, 3> descriptors{-1, -1, -1};
    int terminal = -1;             // becomes its controlling terminal
    std::array<bool, 3> is_log{};  // it leads to the file that the Launch names
};

// The calling process must not ignore any signal, or its jobs would too.
class Spawner {
public:
    // A sibling is a child of our own parent, which then hears of its end.
    enum class Relation : std::uint8_t { child, sibling };

    explicit Spawner(Relation relation = Relation::child);

    // Throws if no process can be made. It dies with its parent, and takes `affinity` upon itself.
    Child start(const Launch& launch, const StandardStreams& streams, const CgroupEntry& cgroup,
                const Placement& affinity);
    // Once the last child has ended: why it never became the job's program, if so.
    [[nodiscard]] std::optional<LaunchFailure> failure() const { return *failure_; }
    // That of the last child.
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
    // Most jobs have the same limits as the one before.
    std::vector<std::string> last_limits_;
    std::vector<LimitChange> last_changes_;
    Priority last_priority_;
    std::int64_t own_oom_adjustment_;
};

}  // namespace rmgr
