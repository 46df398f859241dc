// The cgroup that a job runs in, with its control files held open.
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

// How a new process gets in: by being cloned into `folder`, or else by writing to each of `files`.
struct CgroupEntry {
    int folder = -1;
    std::vector<int> files;
};

// Leaves out file cache, which the kernel can take back.
struct MemoryUse {
    Bytes anonymous = 0;
    Bytes shared = 0;
};

// Used as it is, this class is the absence of a cgroup: it enforces and measures nothing.
class Cgroup {
public:
    Cgroup() = default;
    Cgroup(const Cgroup&) = delete;
    Cgroup& operator=(const Cgroup&) = delete;
    virtual ~Cgroup() = default;

    [[nodiscard]] virtual CgroupEntry entry() const { return {}; }
    // Called at most once, before any process has entered. Throws.
    virtual void limit_memory(Bytes /*limit*/) {}
    // The CPU limit and the cap on processes, for the job about to enter. Throws.
    virtual void limit_cpu_and_processes(const Limits& /*limits*/) {}
    // Whether the kernel kills all of the job's processes when it kills one for want of memory.
    virtual void kill_together(bool /*together*/) {}
    // For the job about to enter, and for one that runs. Both are false with no cpuset, and throw.
    virtual bool place(const Placement& /*placement*/) { return false; }
    virtual bool move_to(const RangeSet& cpus) { return place({cpus}); }
    // False if it cannot.
    virtual bool freeze(bool /*frozen*/) { return false; }

    // The counters run from the cgroup's creation.
    [[nodiscard]] virtual std::optional<Duration> cpu_time() const { return std::nullopt; }
    [[nodiscard]] virtual std::optional<MemoryUse> memory() const { return std::nullopt; }
    // With file cache and the kernel's own memory. Much cheaper to read than `memory`.
    [[nodiscard]] virtual Bytes charged() const { return 0; }
    [[nodiscard]] virtual std::optional<Bytes> peak_charged() const { return std::nullopt; }
    // Threads count, and so do processes that have not been reaped.
    [[nodiscard]] virtual std::optional<std::int64_t> process_count() const { return std::nullopt; }
    [[nodiscard]] virtual std::int64_t refused_forks() const { return 0; }
    [[nodiscard]] virtual std::int64_t oom_kills() const { return 0; }
    // Tells a kill at its own limit from one that a shortage further up has caused.
    [[nodiscard]] virtual bool reached_memory_limit() const { return false; }
    // An eventfd that tells of a coming OOM kill, where the kernel would not end the whole job; or
    // -1.
    [[nodiscard]] virtual int oom_event_fd() const { return -1; }
    // Call this when that descriptor is readable.
    virtual void read_oom_events() {}
};

// A hard limit of N CPUs is N times this much CPU time in each such period: the kernel's default.
constexpr Duration quota_period = std::chrono::milliseconds{100};

// What pids.max takes, which is no more than there can be pids.
inline std::string process_cap(const Limits& limits) {
    constexpr std::int64_t max_pids = std::int64_t{1} << 22;
    return limits.processes && *limits.processes < max_pids ? std::to_string(*limits.processes)
                                                            : "max";
}

// Both take over folders that `create_cgroup` has just made. Throw.
std::unique_ptr<Cgroup> open_cgroup1(const CgroupLayout& layout);
std::unique_ptr<Cgroup> open_cgroup2(const CgroupLayout& layout);

}  // namespace rmgr
