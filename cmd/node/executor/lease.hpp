// Until when leased attempts may run on this machine. The worker writes it to a file in the spool
// and executors read it there, so that they keep to it even if the worker is dead.
#pragma once

#include <string>

#include "exec/system/system.hpp"

namespace rmgr {

void extend_lease(const std::string& spool, Duration until);

class LeaseWatch {
public:
    explicit LeaseWatch(std::string spool) : spool_(std::move(spool)) {}

    // Also sets the alarm for the next time at which that could change.
    bool has_expired();
    // Readable when it is worth asking again, or -1.
    [[nodiscard]] int timer_fd() const { return timer_.get(); }

private:
    std::string spool_;
    Duration until_{};
    UniqueFd timer_;
};

}  // namespace rmgr
