// An executor's cgroup. Creating one costs as much as starting a job, so it is reused for as long
// as no job has left anything that could affect the next.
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

    // `evict` is called before the cgroup is removed, to kill what stays in it between jobs.
    void on_removal(std::function<void()> evict) { evict_ = std::move(evict); }
    // Creates the cgroup before the first job. `acquire` reports any failure.
    void prepare();
    // Returns an empty cgroup that enforces `limits`. It is valid until the next call on this
    // object. Throws.
    Cgroup& acquire(const Limits& limits);
    // Prevents any later job from reusing this cgroup.
    void mark_dirty() { dirty_ = true; }
    // Makes sure that the next job gets a cgroup in which no job has run.
    void mark_dirty_if_used() { dirty_ = dirty_ || used_; }
    // Removes the cgroup after a job if it is dirty, or if the job left something in it.
    void release();
    // Removes the cgroup permanently, and the instance's cgroup too if this was its last child.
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
