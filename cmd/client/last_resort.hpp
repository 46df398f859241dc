// Ends jobs when no broker can run, because its database is damaged, missing or not writable.
#pragma once

#include "cmd/api/instance/instance.hpp"

namespace rmgr {

// Starts a worker and tells it to cancel every attempt in the spool. The results stay there for the
// next broker. Returns once all attempts have ended.
void cancel_without_broker(const Instance& instance);
// Makes the executors of a remote worker end their jobs, which then count as `lost`.
void end_executors(const Instance& instance);

}  // namespace rmgr
