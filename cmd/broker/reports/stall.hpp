// What the scheduler cannot know when it explains a job: that it is not being run, or that a
// process which the job depends on is stopped.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cmd/broker/nodes/roster.hpp"
#include "core/why/explanation.hpp"

namespace rmgr {

struct Stall {
    std::string text;
    std::vector<Remedy> remedies;
};

std::optional<Stall> stall_of(JobId id, const Books& books, const Roster& roster);
std::optional<Stall> stall_of(const AttemptKey& key, const Books& books, const Roster& roster);

// For `status` and `doctor`. The topic of each is its role.
std::vector<Limitation> stopped_processes(const Roster& roster);

}  // namespace rmgr
