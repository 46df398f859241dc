#include "cmd/node/executor/lease.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <ctime>

#include "exec/system/kernel_files.hpp"

namespace rmgr {

// It is a link's target, which changes in one step and needs no room on the disk.
void extend_lease(const std::string& spool, Duration until) {
    const std::string fresh = spool + "/lease-next";
    ::unlink(fresh.c_str());
    if (::symlink(std::to_string(until.count()).c_str(), fresh.c_str()) == 0)
        static_cast<void>(std::rename(fresh.c_str(), (spool + "/lease").c_str()));
}

bool LeaseWatch::has_expired() {
    if (boot_time() < until_) return false;
    std::array<char, 32> text{};
    const bool found = ::readlink((spool_ + "/lease").c_str(), text.data(), text.size() - 1) > 0;
    until_ = Duration{found ? parse_integer(text.data()).value_or(0) : 0};
    if (!timer_) timer_.reset(::timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC));
    const bool expired = !timer_ || boot_time() >= until_;
    const std::int64_t alarm = expired ? 0 : until_.count();
    const itimerspec when{.it_value = {alarm / 1'000'000, alarm % 1'000'000 * 1000}};
    ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
    return expired;
}

}  // namespace rmgr
