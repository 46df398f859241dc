// The cgroup that a job runs in, with its control files held open.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/attempt.hpp"
#include "exec/cgroup/layout.hpp"

namespace rmgr {

// How a new process gets in: by being cloned into `folder`, or else by writing to each of `files`.
struct CgroupEntrance {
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

    [[nodiscard]] virtual CgroupEntrance entrance() const { return {}; }
    // Called at most once, before any process has entered. Throws.
    virtual void limit_memory(Bytes /*most*/) {}
    // False if it cannot.
    virtual bool freeze(bool /*frozen*/) { return false; }

    // The counters run from the cgroup's creation.
    [[nodiscard]] virtual std::optional<Duration> cpu_time() const { return std::nullopt; }
    [[nodiscard]] virtual std::optional<MemoryUse> memory() const { return std::nullopt; }
    [[nodiscard]] virtual std::int64_t oom_kills() const { return 0; }
    // Tells a kill at its own limit from one that a shortage further up has caused.
    [[nodiscard]] virtual bool reached_memory_limit() const { return false; }
    // An eventfd that tells of a coming OOM kill, where the kernel would not end the whole job; or
    // -1.
    [[nodiscard]] virtual int oom_alarm() const { return -1; }
};

// Both take over folders that `create_cgroup` has just made. Throw.
std::unique_ptr<Cgroup> open_cgroup1(const CgroupLayout& layout);
std::unique_ptr<Cgroup> open_cgroup2(const CgroupLayout& layout);

}  // namespace rmgr
