// Tells of the deadlock of a job that waits for jobs to which it leaves no room.
#pragma once

#include "core/job/job.hpp"
#include "core/range_set.hpp"

namespace rmgr::cli {

void mention_crowding(JobId inside, const RangeSet& crowded_out);

}  // namespace rmgr::cli
