#include "cmd/node/executor/lease.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <ctime>

#include "exec/system/kernel_files.hpp"

namespace rmgr {

// The time is stored as a symbolic link's target, which changes atomically and needs no disk space.
void extend_lease(const std::string& spool, Duration until) {
    const std::string temporary = spool + "/lease-next";
    ::unlink(temporary.c_str());
    if (::symlink(std::to_string(until.count()).c_str(), temporary.c_str()) == 0)
        static_cast<void>(std::rename(temporary.c_str(), (spool + "/lease").c_str()));
}

bool LeaseWatch::has_expired() {
    if (boot_time() < until_) return false;
    std::array<char, 32> text{};
    const bool found = ::readlink((spool_ + "/lease").c_str(), text.data(), text.size() - 1) > 0;
    until_ = Duration{found ? parse_integer(text.data()).value_or(0) : 0};
    if (!timer_) timer_.reset(::timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC));
    const bool expired = !timer_ || boot_time() >= until_;
    const std::int64_t expiry = expired ? 0 : until_.count();
    const itimerspec when{.it_value = {expiry / 1'000'000, expiry % 1'000'000 * 1000}};
    ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
    return expired;
}

}  // namespace rmgr
