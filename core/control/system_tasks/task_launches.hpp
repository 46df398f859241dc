// What the worker is told to run for each kind of system task.
#pragma once

#include <string>

#include "core/control/nodes/node_registry.hpp"
#include "core/launch/launch.hpp"
#include "core/messages/pilots.hpp"

namespace rmgr::control {

constexpr TaskId notify_task = -1;
constexpr TaskId pruning_task = -2;
constexpr TaskId removal_task = -3;
constexpr TaskId transfer_agent_task = -4;
constexpr TaskId pilot_submitter_task = -5;

inline AttemptKey key_of(const Notification& notification) {
    return {notification.job, notify_task, notification.id};
}

inline AttemptKey key_of(const Removal& removal) {
    return {0, removal_task, removal.id};
}

// Each launch is for the node that `info` describes.
Launch removal_launch(const Removal& removal, const NodeInfo& info, const State& state);
Launch notify_launch(const Notification& notification, const NodeInfo& info, State& state);
Launch transfer_agent_launch(const AttemptKey& key, const std::string& user, const NodeInfo& info,
                             const State& state);
Launch pilot_submitter_launch(const AttemptKey& key, const std::string& user,
                              const SubmitterRun& run, const NodeInfo& info, const State& state);
Launch pruning_launch(const NodeInfo& info, const State& state);
std::string pruning_log(const InstanceInfo& instance);

}  // namespace rmgr::control
