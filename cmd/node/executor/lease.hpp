// The lease is the time until which leased attempts may run on this machine. The worker writes it
// to the spool and executors read it there, so they obey it even if the worker is dead.
#pragma once

#include <string>

#include "exec/system/system.hpp"

namespace rmgr {

void extend_lease(const std::string& spool, Duration until);

class LeaseWatch {
public:
    explicit LeaseWatch(std::string spool) : spool_(std::move(spool)) {}

    // Also sets the timer for the next time at which the answer could change.
    bool has_expired();
    // This descriptor is readable when `has_expired` should be called again. It may be -1.
    [[nodiscard]] int timer_fd() const { return timer_.get(); }

private:
    std::string spool_;
    Duration until_{};
    UniqueFd timer_;
};

}  // namespace rmgr
