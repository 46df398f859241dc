// Wakes the broker at the times that the control plane asks for.
#pragma once

#include <optional>

#include "cmd/io/loop.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class Alarms {
public:
    Alarms(Loop& loop, Callback on_due);

    void set(std::optional<Duration> steady_time, std::optional<WallTime> date);

private:
    // This timer follows the wall clock, so it is on time after sleep or a change of the date.
    UniqueFd calendar_;
    FdWatcher calendar_watcher_;
    std::optional<WallTime> date_;
    Timer delay_;
};

}  // namespace rmgr
