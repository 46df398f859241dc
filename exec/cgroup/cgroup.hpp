// A Cgroup is the cgroup that a job runs in, with its control files held open.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/job/attempt.hpp"
#include "exec/cgroup/layout.hpp"
#include "exec/process/affinity.hpp"

namespace rmgr {

// A new process enters the cgroup by being cloned into `folder`, or else by writing to each of
// `files`.
struct CgroupEntry {
    int folder = -1;
    std::vector<int> files;
};

// These figures exclude the file cache, which the kernel can reclaim.
struct MemoryUse {
    Bytes anonymous = 0;
    Bytes shared = 0;
};

// This base class stands for having no cgroup: it enforces and measures nothing.
class Cgroup {
public:
    Cgroup() = default;
    Cgroup(const Cgroup&) = delete;
    Cgroup& operator=(const Cgroup&) = delete;
    virtual ~Cgroup() = default;

    [[nodiscard]] virtual CgroupEntry entry() const { return {}; }
    // Call this at most once, before any process has entered. Throws.
    virtual void limit_memory(Bytes /*limit*/) {}
    // Sets the limits for the job that is about to enter. Throws.
    virtual void limit_cpu_and_processes(const Limits& /*limits*/) {}
    // Sets whether an OOM kill of one process kills all of the job's processes.
    virtual void kill_together(bool /*together*/) {}
    // `place` is for a job that is about to enter, and `move_to` for a running one. Both return
    // false if there is no cpuset, and throw on failure.
    virtual bool place(const Placement& /*placement*/) { return false; }
    virtual bool move_to(const RangeSet& cpus) { return place({cpus}); }
    // Returns false if there is no freezer.
    virtual bool freeze(bool /*frozen*/) { return false; }

    // This and the following counters run from the cgroup's creation.
    [[nodiscard]] virtual std::optional<Duration> cpu_time() const { return std::nullopt; }
    [[nodiscard]] virtual std::optional<MemoryUse> memory() const { return std::nullopt; }
    // Includes the file cache and kernel memory, and is much cheaper to read than `memory`.
    [[nodiscard]] virtual Bytes charged() const { return 0; }
    [[nodiscard]] virtual std::optional<Bytes> peak_charged() const { return std::nullopt; }
    // Threads count, and so do processes that have not been reaped.
    [[nodiscard]] virtual std::optional<std::int64_t> process_count() const { return std::nullopt; }
    [[nodiscard]] virtual std::int64_t refused_forks() const { return 0; }
    [[nodiscard]] virtual std::int64_t oom_kills() const { return 0; }
    // Distinguishes an OOM kill at this cgroup's limit from one caused by a shortage further up.
    [[nodiscard]] virtual bool reached_memory_limit() const { return false; }
    // Returns an eventfd that announces an OOM kill, if the kernel would not kill the whole job
    // itself. Otherwise returns -1.
    [[nodiscard]] virtual int oom_event_fd() const { return -1; }
    // Call this when `oom_event_fd` is readable.
    virtual void read_oom_events() {}
};

// A hard limit of N CPUs allows N times this much CPU time in each period. This is the kernel's
// default.
constexpr Duration quota_period = std::chrono::milliseconds{100};

// Returns the value for pids.max, which refuses numbers above the highest possible pid.
inline std::string process_cap(const Limits& limits) {
    constexpr std::int64_t max_pids = std::int64_t{1} << 22;
    return limits.processes && *limits.processes < max_pids ? std::to_string(*limits.processes)
                                                            : "max";
}

// Both open folders that `create_cgroup` has just made, and throw on failure.
std::unique_ptr<Cgroup> open_cgroup1(const CgroupLayout& layout);
std::unique_ptr<Cgroup> open_cgroup2(const CgroupLayout& layout);

}  // namespace rmgr
