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
      delay_(loop, std::move(ring)) {}

void Alarms::set(const Engine& engine, std::optional<WallTime> also) {
    const ClusterState& cluster = engine.cluster();
    if (const auto end = sooner(cluster.next_retry(), engine.next_pass())) {
        delay_.start(std::max<Duration>(*end - cluster.now().steady, std::chrono::milliseconds{1}));
    } else {
        delay_.stop();
    }
    const auto date = sooner(sooner(cluster.next_begin(), engine.next_date()), also);
    if (std::exchange(begin_, date) == date) return;
    const std::int64_t milliseconds = begin_.value_or(WallTime{}).time_since_epoch().count();
    const itimerspec when{.it_value = {milliseconds / 1000, milliseconds % 1000 * 1'000'000}};
    ::timerfd_settime(calendar_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
}

}  // namespace rmgr
