// What `show` and `why` add to a job's record by asking further.
#pragma once

#include <optional>

#include "core/job/record.hpp"
#include "core/why/explanation.hpp"

namespace rmgr {

// The record learns what a task used only when it ends; until then its executor knows.
bool has_live_usage(const JobRecord& job);
void add_progress(JobRecord& job, const std::optional<Progress>& progress);

// Whether the scheduler has anything to say about it.
bool needs_explaining(const JobRecord& job);
// `by_scheduler` is set if it does.
Explanation explanation_of(const JobRecord& job, std::optional<Explanation> by_scheduler);
// Whether its executor may have.
bool may_hold_its_place(const JobRecord& job);
void add_progress(Explanation& answer, const std::optional<Progress>& progress);

}  // namespace rmgr
