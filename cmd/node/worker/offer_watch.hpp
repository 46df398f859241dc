// Whether the machine is on offer by its rules. With none, it always is, and nothing wakes up.
#pragma once

#include "cmd/io/loop.hpp"
#include "core/messages/worker.hpp"
#include "exec/machine/activity.hpp"

namespace rmgr {

class OfferWatch {
public:
    OfferWatch(Loop& loop, CgroupLayout jobs, Callback changed)
        : jobs_(std::move(jobs)),
          changed_(std::move(changed)),
          next_look_(loop, [this] { look(false); }) {}

    // Calls back at once, changed or not.
    void configure(OfferRules rules);
    [[nodiscard]] const Presence& presence() const { return presence_; }

private:
    void look(bool announce);
    std::optional<std::string> reason_to_withdraw();
    bool is_busy();

    CgroupLayout jobs_;
    Callback changed_;
    OfferRules rules_;
    Presence presence_;
    InputWatch input_;
    std::optional<std::pair<Clock::time_point, Duration>> last_sample_;  // of other work's CPU time
    int busy_samples_ = 0;
    bool measured_ = false;
    Clock::time_point busy_until_;
    Timer next_look_;
};

}  // namespace rmgr
