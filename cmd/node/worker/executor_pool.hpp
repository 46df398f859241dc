// The pool holds all executors of a worker: adopted ones, started ones, and a few idle ones.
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

    // Adopts the executors of earlier workers, and starts one executor before the first job.
    void open();
    // Returns true once every adopted attempt has been passed to the owner's `found`.
    [[nodiscard]] bool accounted_for() const;

    // Returns an executor that can take a launch, preferring one that has just served the same
    // user. Returns null while none can be started: `shortage` then gives the cause, and the loop
    // wakes when it is time to try again.
    ExecutorHandle* acquire(const std::optional<RunAs>& run_as = {});
    [[nodiscard]] const std::string& shortage() const { return shortage_; }
    // Delays the next start of an executor. The delay grows with each call until `recover`.
    void back_off(std::string shortage);
    void recover() { backoff_.reset(); }

    // Confines unpinned jobs to `cpus`. While `moving` is true some may still run elsewhere, and
    // the loop wakes when that ends.
    void set_shared_cpus(const RangeSet& cpus);
    [[nodiscard]] bool moving() const;

    [[nodiscard]] std::vector<StoppedProcess> stopped() const;

    // Sends queued messages, and releases executors that are no longer needed. Call this before the
    // loop waits.
    void process_pending();
    // Stops the idle executors. Returns true if the worker may now exit.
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
