#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cmd/client/instance.hpp"

namespace rmgr {

// Serves `instance` in the foreground until it is stopped. Throws if it cannot start.
int run_broker(const Instance& instance);

// The first argument of the broker that a client starts in the background; not for users.
constexpr std::string_view broker_role = "--role=broker";
int broker_main(std::span<const std::string> arguments);

}  // namespace rmgr
