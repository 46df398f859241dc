// Ends a guest worker: when its time is up, when it is told to, or when it has no use.
#pragma once

#include "cmd/node/worker/joined/joined_worker.hpp"
#include "cmd/node/worker/worker.hpp"

namespace rmgr {

class StintWatch {
public:
    struct Handlers {
        Callback leave;
        Callback give_up;  // on reaching the broker
    };

    StintWatch(Loop& loop, const Stint& stint, const Instance& instance, Worker& worker,
               Handlers handlers);

    void on_joined() { patience_.stop(); }
    void on_lost() { patience_.start(stint_.patience); }
    // Ends the jobs, and leaves once the broker has heard that, or after a moment.
    void resign();
    // Before the loop waits.
    void settle();

private:
    Stint stint_;
    const Instance* instance_;
    Worker* worker_;
    Handlers handlers_;
    bool resigned_ = false;
    Timer life_;
    Timer patience_;
    Timer last_words_;
};

}  // namespace rmgr
