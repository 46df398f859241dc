// Ends a guest worker: when its time is up, when it is told to, or when it has no use.
#pragma once

#include "cmd/node/worker/remote/remote_worker.hpp"
#include "cmd/node/worker/worker.hpp"

namespace rmgr {

class PilotLifetime {
public:
    struct Handlers {
        Callback leave;
        Callback give_up;  // on reaching the broker
    };

    PilotLifetime(Loop& loop, const PilotTimeouts& pilot, const Instance& instance, Worker& worker,
                  Handlers handlers);

    void on_joined() { timeout_.stop(); }
    void on_lost() { timeout_.start(timeouts_.broker_timeout); }
    // Ends the jobs, and leaves once the broker has heard that, or after a moment.
    void start_draining();
    // Before the loop waits.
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
