// The request that counts the jobs and tasks in each state.
#pragma once

#include <string_view>

#include "core/messages/jobs.hpp"

namespace rmgr {

// These keys are part of the public JSON.
struct JobTotals {
    TaskCounts jobs;
    TaskCounts tasks;

    static void fields(auto& self, auto& visit) {
        visit("jobs", self.jobs);
        visit("tasks", self.tasks);
    }
};

namespace message {

struct Counted : JobTotals {
    static constexpr std::string_view type = "counted";
};

struct Count : Select {
    static constexpr std::string_view type = "count";
    using Reply = Counted;
    static constexpr bool changes_state = false;
};

}  // namespace message
}  // namespace rmgr
