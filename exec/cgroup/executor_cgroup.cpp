#include "exec/cgroup/executor_cgroup.hpp"

#include <sys/stat.h>

#include <cstdlib>
#include <thread>

#include "exec/system/shortage.hpp"

namespace rmgr {
namespace {

// A few lines of log on a tmpfs are not worth a new cgroup.
constexpr Bytes negligible_memory = 256 * kib;
// The kernel charges memory in batches, so the total varies by this much.
constexpr Bytes charge_jitter = mib;

bool has_subfolders(const std::string& folder) {
    struct stat status{};
    return ::stat(folder.c_str(), &status) != 0 || status.st_nlink > 2;
}

}  // namespace

void ExecutorCgroup::prepare() {
    try {
        renew();
    } catch (const Error&) {
        discard();
    }
}

Cgroup& ExecutorCgroup::acquire(const Limits& limits) {
    // Another memory limit needs a new cgroup. If the limit were lowered, the kernel would have to
    // evict the cache of earlier jobs, or would refuse.
    if (!cgroup_ || dirty_ || (used_ && limits.memory != memory_limit_)) renew();
    if (!used_ && limits.memory) {
        dirty_ = true;  // stays set if `limit_memory` throws
        cgroup_->limit_memory(*limits.memory);
        dirty_ = false;
    }
    Limits work = limits;
    if (layout_.shared && work.processes) ++*work.processes;  // the job agent is one more process
    cgroup_->limit_cpu_and_processes(work);
    memory_limit_ = limits.memory;
    used_ = true;
    return *cgroup_;
}

void ExecutorCgroup::release() {
    if (cgroup_ && (dirty_ || has_leftovers())) discard();
}

void ExecutorCgroup::remove() {
    // The kernel may count a process for a moment after it was reaped.
    Backoff backoff;
    for (int tries = 0; !discard() && tries < 6; ++tries)
        std::this_thread::sleep_for(backoff.next());
    remove_parent_if_unused(layout_);
}

void ExecutorCgroup::renew() {
    discard();
    create_cgroup(layout_);
    switch (layout_.kind) {
        case Confinement::cgroup2: cgroup_ = open_cgroup2(layout_); break;
        case Confinement::cgroup1: cgroup_ = open_cgroup1(layout_); break;
        case Confinement::none: cgroup_ = std::make_unique<Cgroup>(); break;
    }
}

bool ExecutorCgroup::discard() {
    if (evict_) evict_();
    cgroup_.reset();
    charged_when_clean_ = 0;
    used_ = false;
    dirty_ = false;
    if (remove_cgroup(layout_)) return true;
    kill_members(layout_);
    return false;
}

bool ExecutorCgroup::has_leftovers() {
    if (layout_.folders.empty()) return false;
    // A job that creates cgroups of its own does so in the memory hierarchy, if there is one.
    if (has_subfolders(layout_.folder_of("memory").value_or(layout_.folders.front().path)))
        return true;
    // Reading memory.stat is slow. New shared memory shows in the total too, unless it has
    // displaced cache near the limit.
    const Bytes charged = cgroup_->charged();
    const bool crowded = memory_limit_ && charged > *memory_limit_ / 2;
    if (!crowded && std::abs(charged - charged_when_clean_) <= charge_jitter) return false;
    charged_when_clean_ = charged;
    return cgroup_->memory().value_or(MemoryUse{}).shared > negligible_memory;
}

}  // namespace rmgr
