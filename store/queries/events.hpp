// Filters events by task.
#pragma once

#include <span>

#include "core/job/event_record.hpp"

namespace rmgr {

// `ranges` narrow jobs to some of their tasks, as in Selector. An event of the job as a whole
// concerns each of its tasks.
bool concerns(const EventRecord& event, std::span<const TaskRange> ranges);

}  // namespace rmgr
