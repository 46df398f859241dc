// Connects a nested instance with its parent, the broker whose job it runs in.
#pragma once

#include "cmd/api/instance/instance.hpp"
#include "core/messages/nested.hpp"

namespace rmgr {

// Returns the job's allocation, or nothing if the parent is down or does not know the job.
std::optional<std::vector<NodeAllocation>> register_with_parent(
    const message::RegisterNested& registration);

// Starts the nested proxy, which lasts as long as this process. It registers the instance with each
// new parent broker, and forwards the clients that connect from other machines.
pid_t start_nested_proxy(const message::RegisterNested& registration, const Instance& instance);

}  // namespace rmgr
