// The answers to `rmgr status` and `rmgr config reload`.
#pragma once

#include <string>
#include <vector>

#include "core/control/nodes/gpu_usage.hpp"
#include "core/control/nodes/node_registry.hpp"

namespace rmgr::control {

message::InstanceStatus instance_status(State& state, const NodeRegistry& nodes,
                                        const GpuUsage& gpus, WallTime started_at);
// Names what the config refers to and does not exist, and what it lacks for the present jobs.
std::vector<std::string> config_warnings(const State& state);

}  // namespace rmgr::control
