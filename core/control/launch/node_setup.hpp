// What the config adds to a launch: hooks, and on a shared instance its user's confinement.
#pragma once

#include <optional>
#include <string>

#include "core/control/nodes/node_registry.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/launch.hpp"

namespace rmgr::control {

// Whether the node keeps a job from opening the cards that it was not granted.
bool closes_gpus(const NodeInfo& info);

// It ends in `-`, and no other attempt's TMPDIR starts with it.
std::string tmp_prefix_of(const AttemptKey& key, const InstanceInfo& instance,
                          const NodeSettings& node);
// The devices of every card but those `granted`.
std::vector<std::string> closed_devices(const Topology& topology,
                                        const std::vector<std::string>& granted);
// Nothing of the user's environment reaches them.
std::optional<Hooks> hooks_for(const AttemptKey& key, const Submission& submission,
                               const Surroundings& surroundings, const HookPrograms& programs);

}  // namespace rmgr::control
