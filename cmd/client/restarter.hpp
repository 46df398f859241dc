// The restarter starts a new broker after a crash. A worker becomes one when its broker crashes,
// because the queue would otherwise stand still until somebody typed a command.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/api/instance/instance.hpp"

namespace rmgr {

// `restarts` is how many times in a row the broker has been restarted so far.
std::vector<std::string> restarter_arguments(const Instance& instance, std::int64_t restarts);

// Replaces this process with a restarter. Returns if brokers keep crashing soon after they start.
void become_restarter(std::span<const std::string> arguments, Duration broker_lifetime);

int restarter_main(std::span<const std::string> arguments);

}  // namespace rmgr
