// Checks the `[offer]` rules that say when the machine is available. Without rules it always is,
// and no timer runs.
#pragma once

#include "cmd/io/loop.hpp"
#include "core/messages/worker.hpp"
#include "exec/machine/owner_activity.hpp"

namespace rmgr {

class OfferMonitor {
public:
    OfferMonitor(Loop& loop, CgroupLayout jobs, Callback changed)
        : jobs_(std::move(jobs)),
          changed_(std::move(changed)),
          next_check_(loop, [this] { check(false); }) {}

    // Calls `changed` at once, even if nothing has changed.
    void configure(OfferRules rules);
    [[nodiscard]] const AvailabilityReport& presence() const { return presence_; }

private:
    void check(bool announce);
    std::optional<std::string> why_unavailable();
    bool is_busy();

    CgroupLayout jobs_;
    Callback changed_;
    OfferRules rules_;
    AvailabilityReport presence_;
    InputWatch input_;
    // The time of the last sample, and the CPU time that other work had used by then.
    std::optional<std::pair<Clock::time_point, Duration>> last_sample_;
    int busy_samples_ = 0;
    bool measured_ = false;
    Clock::time_point busy_until_;
    Timer next_check_;
};

}  // namespace rmgr
