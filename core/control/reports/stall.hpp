// What the scheduler cannot know when it explains a job: that it is not being run, or that a
// process which the job depends on is stopped.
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

// For `status` and `doctor`. The topic of each is its role.
std::vector<Limitation> stopped_processes(const NodeRegistry& nodes);

}  // namespace rmgr::control
