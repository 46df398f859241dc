// Copies one attempt's logs in a thread, so that an executor still enforces limits and leases while
// a disk is slow or hangs. A task that prints nothing costs no thread.
#pragma once

#include <memory>

#include "exec/job/log_pipes.hpp"

namespace rmgr {

class LogThread {
public:
    // The arguments are those of LogPipes.
    LogThread(const Launch& launch, StandardStreams& streams);
    LogThread(const LogThread&) = delete;
    LogThread& operator=(const LogThread&) = delete;
    ~LogThread();

    // The owner calls `on_ready` when one of these is ready.
    [[nodiscard]] std::array<pollfd, 2> poll_fds() const;
    void on_ready();
    // Call this after the job has ended. Returns true once all of its output is written.
    bool finish();
    [[nodiscard]] LogReport report() const;

private:
    struct State;

    std::shared_ptr<State> state_;  // shared, because a hung thread outlives this object
    bool started_ = false;
};

}  // namespace rmgr
