// What a worker becomes when its broker crashes. Without it, the queue would stand still until
// somebody typed a command.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/api/instance/instance.hpp"

namespace rmgr {

// For the worker of a broker that is itself the last of `revivals` in a row.
std::vector<std::string> restarter_arguments(const Instance& instance, std::int64_t revivals);

// Replaces this process, unless brokers keep dying young.
void become_restarter(std::span<const std::string> arguments, Duration broker_lifetime);

int restarter_main(std::span<const std::string> arguments);

}  // namespace rmgr
