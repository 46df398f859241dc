// What a node's settings add to a launch: hooks, a TMPDIR, and the GPUs that the job must not open.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/control/nodes/node_registry.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/launch.hpp"

namespace rmgr::control {

// Tells whether the node keeps a job from opening the GPUs that it was not granted.
bool closes_gpus(const NodeInfo& info);

// The prefix ends in `-`, and no other attempt's TMPDIR starts with it.
std::string tmp_prefix_of(const AttemptKey& key, const InstanceInfo& instance,
                          const NodeSettings& node);
// Returns the device files of every GPU that is not in `granted`.
std::vector<std::string> closed_devices(const Topology& topology,
                                        const std::vector<std::string>& granted);
// The hooks get nothing of the user's environment.
std::optional<Hooks> hooks_for(const AttemptKey& key, const Submission& submission,
                               const Surroundings& surroundings, const HookPrograms& programs);

}  // namespace rmgr::control
