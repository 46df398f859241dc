// Wakes the broker when a job may begin, a back-off ends, or a pass is due.
#pragma once

#include <optional>

#include "cmd/io/loop.hpp"
#include "core/engine/engine.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class Alarms {
public:
    Alarms(Loop& loop, Callback ring);
    // `also` is a time at which the broker has other work.
    void set(const Engine& engine, std::optional<WallTime> also);

private:
    // Goes by the wall clock itself, so it also rings on time after sleep or a change of the date.
    UniqueFd calendar_;
    FdWatcher calendar_watcher_;
    std::optional<WallTime> begin_;
    Timer delay_;
};

}  // namespace rmgr
