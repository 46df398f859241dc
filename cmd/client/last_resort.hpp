// Ending jobs when no broker can: its database is damaged, missing or cannot be written.
#pragma once

#include "cmd/api/instance/instance.hpp"

namespace rmgr {

// Runs a worker, and in the broker's place has it cancel every attempt in the spool. The results
// stay there for the next broker. Returns once all have ended.
void cancel_without_broker(const Instance& instance);
// For a joined worker: its executors end their jobs, which are then `lost`.
void end_executors(const Instance& instance);

}  // namespace rmgr
