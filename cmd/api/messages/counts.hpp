// How many jobs and tasks are in each state.
#pragma once

#include <string_view>

#include "cmd/api/messages/jobs.hpp"
#include "store/queries/job_totals.hpp"

namespace rmgr::message {

struct Counted : JobTotals {
    static constexpr std::string_view type = "counted";
};

struct Count : Select {
    static constexpr std::string_view type = "count";
    using Reply = Counted;
};

}  // namespace rmgr::message
