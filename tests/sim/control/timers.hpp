// Simulated time. Everything in a simulation happens in a timer, and one timer runs at a time.
#pragma once

#include <algorithm>
#include <functional>
#include <map>

#include "core/base/units.hpp"

namespace rmgr::sim {

using namespace std::chrono_literals;
using Callback = std::function<void()>;

class Timers {
public:
    [[nodiscard]] Now now() const {
        return {start_ + std::chrono::floor<WallTime::duration>(steady_), steady_};
    }
    [[nodiscard]] Duration steady() const { return steady_; }
    [[nodiscard]] WallTime wall() const { return now().wall; }
    // This is later than `wall` for a while after the clock was set back.
    [[nodiscard]] WallTime latest_wall() const { return std::max(wall(), latest_wall_); }
    void move_wall_clock(WallTime::duration distance) {
        latest_wall_ = latest_wall();
        start_ += distance;
    }

    // Timers with the same time run in the order in which they were set.
    void at(Duration time, Callback callback) { due_.emplace(time, std::move(callback)); }
    void after(Duration delay, Callback callback) { at(steady_ + delay, std::move(callback)); }

    // Returns false if no timer is due by `end`. The time is then `end`.
    bool run_next(Duration end) {
        if (due_.empty() || due_.begin()->first > end) {
            steady_ = end;
            return false;
        }
        const auto timer = due_.extract(due_.begin());
        steady_ = std::max(steady_, timer.key());
        timer.mapped()();
        return true;
    }

private:
    WallTime start_{std::chrono::seconds{1'800'000'000}};
    WallTime latest_wall_;
    Duration steady_ = 1s;
    std::multimap<Duration, Callback> due_;
};

}  // namespace rmgr::sim
