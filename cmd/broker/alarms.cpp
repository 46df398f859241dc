#include "cmd/broker/alarms.hpp"

#include <sys/timerfd.h>

#include <algorithm>
#include <utility>

namespace rmgr {

Alarms::Alarms(Loop& loop, Callback ring)
    : calendar_(::timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC)),
      calendar_watcher_(loop, calendar_.get(),
                        [this, ring] {
                            read_all(calendar_.get());
                            begin_.reset();
                            ring();
                        }),
      back_off_(loop, std::move(ring)) {}

void Alarms::set(const Ledger& ledger) {
    if (const auto end = ledger.next_retry()) {
        back_off_.start(
            std::max<Duration>(*end - ledger.now().steady, std::chrono::milliseconds{1}));
    } else {
        back_off_.stop();
    }
    if (std::exchange(begin_, ledger.next_begin()) == ledger.next_begin()) return;
    const std::int64_t milliseconds = begin_.value_or(WallTime{}).time_since_epoch().count();
    const itimerspec when{.it_value = {milliseconds / 1000, milliseconds % 1000 * 1'000'000}};
    ::timerfd_settime(calendar_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
}

}  // namespace rmgr
