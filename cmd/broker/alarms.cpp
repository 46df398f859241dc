#include "cmd/broker/alarms.hpp"

#include <sys/timerfd.h>

#include <algorithm>
#include <utility>

namespace rmgr {

Alarms::Alarms(Loop& loop, Callback on_due)
    : calendar_(::timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC)),
      calendar_watcher_(loop, calendar_.get(),
                        [this, on_due] {
                            read_all(calendar_.get());
                            date_.reset();
                            on_due();
                        }),
      delay_(loop, std::move(on_due)) {}

void Alarms::set(std::optional<Duration> steady_time, std::optional<WallTime> date) {
    if (steady_time) {
        const auto delay =
            std::chrono::ceil<Duration>(*steady_time - Clock::now().time_since_epoch());
        delay_.start(std::max<Duration>(delay, std::chrono::milliseconds{1}));
    } else {
        delay_.stop();
    }
    if (std::exchange(date_, date) == date) return;
    const std::int64_t milliseconds = date_.value_or(WallTime{}).time_since_epoch().count();
    const itimerspec when{.it_value = {milliseconds / 1000, milliseconds % 1000 * 1'000'000}};
    ::timerfd_settime(calendar_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
}

}  // namespace rmgr
