// Wakes the broker when a job may begin, or a back-off ends.
#pragma once

#include <optional>

#include "cmd/wire/loop.hpp"
#include "core/ledger.hpp"
#include "exec/system.hpp"

namespace rmgr {

class Alarms {
public:
    Alarms(Loop& loop, Callback ring);
    void set(const Ledger& ledger);

private:
    // Goes by the wall clock itself, so it also rings on time after sleep or a change of the date.
    UniqueFd calendar_;
    FdWatcher calendar_watcher_;
    std::optional<WallTime> begin_;
    Timer back_off_;
};

}  // namespace rmgr
