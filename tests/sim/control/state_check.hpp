// The invariants of the control plane's memory. They are worked out from the attempts, the tasks
// and the database, and not from the engine's own sums.
#pragma once

#include <span>

#include "tests/sim/control/world.hpp"

namespace rmgr::sim {

// `batch` has the transitions of the step that has just ended.
void check_state(World& world, std::span<const Transition> batch);

}  // namespace rmgr::sim
