// Between a nested instance and the broker whose job it runs in.
#pragma once

#include "cmd/api/instance/instance.hpp"
#include "core/messages/nests.hpp"

namespace rmgr {

// Not set if that broker is away, or does not know the job.
std::optional<std::vector<NodeAllocation>> register_with_parent(const message::Nest& registration);

// Starts a process that lasts as long as this one. It tells each new broker of the instance, and
// lets in the clients that call from other machines.
pid_t start_nested_proxy(const message::Nest& registration, const Instance& instance);

}  // namespace rmgr
