#pragma once

#include <string_view>

#include "cmd/client/instance.hpp"

namespace rmgr {

// The broker that a client starts in the background runs as
// `rmgr --role=broker STATE CONFIG [--no-launches]`. On descriptor 3 it says Hello once it is
// listening, or sends the Failure that stopped it.
constexpr std::string_view broker_role = "--role=broker";
constexpr std::string_view no_launches_flag = "--no-launches";
constexpr int readiness_fd = 3;

// False if the broker died without a word. Throws what the broker could not get past.
bool start_broker(const Instance& instance, bool launching);

}  // namespace rmgr
