// What the scheduler cannot know when it explains a job: that the disk keeps jobs from starting, or
// that a signal has stopped a process which the job needs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/control/nodes/node_registry.hpp"
#include "core/why/explanation.hpp"

namespace rmgr::control {

struct Stall {
    std::string text;
    std::vector<Remedy> remedies;
};

std::optional<Stall> stall_of(JobId id, const State& state, const NodeRegistry& nodes);
std::optional<Stall> stall_of(const AttemptKey& key, const State& state, const NodeRegistry& nodes);

// Lists the stopped processes for `rmgr status` and `rmgr doctor`. The topic of each is its role.
std::vector<Limitation> stopped_processes(const NodeRegistry& nodes);

}  // namespace rmgr::control
