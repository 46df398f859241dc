// A wait inside a job must never be for that job, or it would not end.
#pragma once

#include <optional>

#include "core/base/range_set.hpp"
#include "core/job/selector.hpp"

namespace rmgr {

// What `select` has picked, without the job that waits. Throws if that was named by its id.
RangeSet without_own_job(RangeSet picked, const Selector& select, std::optional<JobId> own_job);

}  // namespace rmgr
