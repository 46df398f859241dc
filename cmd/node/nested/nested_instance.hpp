// A nested instance lasts as long as this object. If the process is killed, a watchdog cleans up.
#pragma once

#include "cmd/node/nested/kept_logs.hpp"
#include "cmd/node/nested/nested_workers.hpp"
#include "core/config/config.hpp"
#include "exec/process/watchdog.hpp"

namespace rmgr {

class NestedInstance {
public:
    // The state folder is `kept`, or else a temporary one.
    explicit NestedInstance(const std::optional<std::string>& kept);
    NestedInstance(const NestedInstance&) = delete;
    NestedInstance& operator=(const NestedInstance&) = delete;
    // Cancels the jobs that are left.
    ~NestedInstance();

    // Starts the broker with all resources of the enclosing job, and returns once it runs. Throws.
    message::InstanceStatus open(Config config);
    // Makes the watchdog send TERM to `command` if this process is killed.
    void end_with_us(const Child& command) const;
    [[nodiscard]] const Instance& instance() const { return instance_; }

private:
    std::vector<NodeAllocation> find_allocations();
    // Runs in the watchdog. `command` is the pid and start time that `end_with_us` has sent.
    void clean_up_after_kill(std::string_view command);
    void close() noexcept;

    HostScheduler scheduler_ = find_host_scheduler();
    Instance instance_;
    message::RegisterNested registration_;
    std::optional<KeptLogs> logs_;
    NestedWorkers workers_;
    pid_t proxy_ = 0;
    std::optional<Watchdog> watchdog_;
};

// Returns a config that offers what the job holds on its first node, or less if `config` asks for
// less.
Config limited_to(Config config, const NodeSettings& held);

}  // namespace rmgr
