// Keeps a job out of its own wait, which would otherwise never end.
#pragma once

#include <optional>

#include "core/base/range_set.hpp"
#include "core/job/selector.hpp"

namespace rmgr {

// Returns `picked` without the waiting job. Throws if `select` names that job by its id.
RangeSet without_own_job(RangeSet picked, const Selector& select, std::optional<JobId> own_job);

}  // namespace rmgr
