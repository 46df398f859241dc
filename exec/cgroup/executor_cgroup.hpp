// An executor's cgroup. Making one costs as much as starting a job, so it serves job after job for
// as long as nothing of one job could affect the next.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "exec/cgroup/cgroup.hpp"

namespace rmgr {

class ExecutorCgroup {
public:
    explicit ExecutorCgroup(CgroupLayout layout) : layout_(std::move(layout)) {}

    // `evict` is called before the cgroup is removed, to end what lives in it between jobs.
    void on_removal(std::function<void()> evict) { evict_ = std::move(evict); }
    // Makes the cgroup ahead of the first job. A failure is left for `acquire` to report.
    void prepare();
    // An empty cgroup that enforces `limits`, valid until the next call of any function here.
    // Throws.
    Cgroup& acquire(const Limits& limits);
    // The job must not be followed by another in this cgroup.
    void mark_dirty() { dirty_ = true; }
    // The next job needs a cgroup that none has run in.
    void mark_dirty_if_used() { dirty_ = dirty_ || used_; }
    // After a job: removes the cgroup if it is spoilt, or if the job left something in it.
    void release();
    // For good, with the instance's own cgroup if this was the last in it.
    void remove();

    [[nodiscard]] const CgroupLayout& layout() const { return layout_; }

private:
    void renew();
    bool discard();
    [[nodiscard]] bool has_leftovers();

    CgroupLayout layout_;
    std::function<void()> evict_;
    std::unique_ptr<Cgroup> cgroup_;
    std::optional<Bytes> memory_limit_;
    Bytes charged_when_clean_ = 0;
    bool used_ = false;
    bool dirty_ = false;
};

}  // namespace rmgr
