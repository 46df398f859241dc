// Counts jobs without describing them.
#pragma once

#include "core/job/selector.hpp"
#include "core/messages/counts.hpp"
#include "store/queries/job_queries.hpp"

namespace rmgr {

// The selector picks whole jobs.
JobTotals count_jobs(Database& database, JobQueries& job_queries, const Selector& selector);

}  // namespace rmgr
