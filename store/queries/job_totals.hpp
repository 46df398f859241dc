// Counts jobs without describing them.
#pragma once

#include "core/job/selector.hpp"
#include "store/queries/job_queries.hpp"

namespace rmgr {

// These names are the public JSON.
struct JobTotals {
    TaskCounts jobs;
    TaskCounts tasks;

    static void fields(auto& self, auto& visit) {
        visit("jobs", self.jobs);
        visit("tasks", self.tasks);
    }
};

// The selector picks whole jobs.
JobTotals count_jobs(Database& database, JobQueries& job_queries, const Selector& selector);

}  // namespace rmgr
