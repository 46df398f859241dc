// What `doctor` says of the machines of a pool, each compared with the broker's.
#pragma once

#include "cmd/broker/nodes/roster.hpp"

namespace rmgr {

std::vector<Shortfall> pool_problems(const Roster& roster);

}  // namespace rmgr
