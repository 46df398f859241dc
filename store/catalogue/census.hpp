// Counts jobs without describing them.
#pragma once

#include "core/job/selector.hpp"
#include "store/catalogue/catalogue.hpp"

namespace rmgr {

// These names are the public JSON.
struct Census {
    TaskCounts jobs;
    TaskCounts tasks;

    static void fields(auto& self, auto& visit) {
        visit("jobs", self.jobs);
        visit("tasks", self.tasks);
    }
};

// The selector picks whole jobs.
Census take_census(Database& database, Catalogue& catalogue, const Selector& selector);

}  // namespace rmgr
