// All the executors of a worker: those it found, those it starts, and the few it keeps idle.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "cmd/node/worker/executor_handle.hpp"
#include "core/launch/launch.hpp"

namespace rmgr {

class ExecutorPool {
public:
    explicit ExecutorPool(ExecutorHandle::Owner owner);

    // Takes over what earlier workers left, and starts one executor ahead of the first job.
    void open();
    // Every attempt that was left has been passed to the owner's `found`.
    [[nodiscard]] bool accounted_for() const;

    // One that can take a launch. Null while none can be started: `shortage` then says why, and the
    // loop wakes when it is worth asking again. One that has just served `tenancy`'s user is
    // quicker.
    ExecutorHandle* acquire(const std::optional<RunAs>& run_as = {});
    [[nodiscard]] const std::string& shortage() const { return shortage_; }
    // Delays the next start, for longer each time until `recover`.
    void back_off(std::string shortage);
    void recover() { backoff_.reset(); }

    // Keeps jobs that are not pinned to `cpus`. While `moving`, some may still be elsewhere, and
    // the loop wakes when that is over.
    void set_shared_cpus(const RangeSet& cpus);
    [[nodiscard]] bool moving() const;

    [[nodiscard]] std::vector<StoppedProcess> stopped() const;

    // Before the loop waits: sends what is queued, and lets go of what is no longer needed.
    void process_pending();
    // Dismisses the idle ones, and says whether the worker may now exit.
    bool prepare_exit();

private:
    void stop_idle(std::size_t keep);
    void on_child_signal();
    void check_adopted();

    ExecutorHandle::Owner owner_;
    std::list<ExecutorHandle> executors_;
    std::string shortage_;
    Backoff backoff_;
    Timer start_backoff_;
    Timer hello_timer_;
    Timer trim_;
    Timer move_timer_;
    Timer stored_delay_;
    Timer adopted_check_;
    SignalWatcher reaper_;
};

}  // namespace rmgr
