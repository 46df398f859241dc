// Ends a pilot worker when its time is up, when it is told to stop, or when it cannot reach its
// broker.
#pragma once

#include "cmd/node/worker/remote/remote_worker.hpp"
#include "cmd/node/worker/worker.hpp"

namespace rmgr {

class PilotLifetime {
public:
    struct Handlers {
        Callback leave;
        Callback give_up;  // the broker cannot be reached
    };

    PilotLifetime(Loop& loop, const PilotTimeouts& pilot, const Instance& instance, Worker& worker,
                  Handlers handlers);

    void on_joined() { timeout_.stop(); }
    void on_lost() { timeout_.start(timeouts_.broker_timeout); }
    // Ends the jobs, and leaves once the broker has their results or after a short time.
    void start_draining();
    // Call this before the loop waits.
    void process_pending();

private:
    PilotTimeouts timeouts_;
    const Instance* instance_;
    Worker* worker_;
    Handlers handlers_;
    bool draining_ = false;
    Timer end_of_life_;
    Timer timeout_;
    Timer final_report_;
};

}  // namespace rmgr
