// The ways in which a process becomes a broker.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "cmd/api/instance/instance.hpp"
#include "cmd/api/instance/system_options.hpp"

namespace rmgr {

// Serves `instance` in the foreground until it is stopped. Throws if it cannot start.
int run_broker(const Instance& instance, const std::optional<std::string>& listen);

// Does the same for a shared instance, and must be called as root.
int run_system_broker(const Instance& instance, const SystemOptions& options,
                      const std::optional<std::string>& listen);

// Runs the broker that a client starts in the background. `arguments` follow `broker_role`.
int broker_main(std::span<const std::string> arguments);

}  // namespace rmgr
