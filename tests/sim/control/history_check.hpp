// The invariants of a whole run. They replay the committed transitions on a simple model of jobs.
#pragma once

#include "tests/sim/control/world.hpp"

namespace rmgr::sim {

// Every job must have ended.
void check_history(World& world);

}  // namespace rmgr::sim
