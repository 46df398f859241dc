// What each node has, what is free, and who holds the rest.
#pragma once

#include "core/control/context/state.hpp"
#include "core/control/nodes/gpu_usage.hpp"
#include "core/control/nodes/node_registry.hpp"
#include "core/messages/resources.hpp"

namespace rmgr::control {

message::ResourceReport report_resources(State& state, const NodeRegistry& nodes,
                                         const GpuUsage& gpus, const message::Resources& request);

}  // namespace rmgr::control
