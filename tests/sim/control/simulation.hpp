// Runs one seed: random requests and faults, and then a quiet time in which all work must end.
#pragma once

#include <cstdint>
#include <ostream>

#include "tests/sim/control/coverage.hpp"

namespace rmgr::sim {

// The faults end after `steps` steps of the control plane. The result is the number of all steps.
// Throws if an invariant does not hold, or if the control plane throws.
std::int64_t simulate(std::uint64_t seed, std::int64_t steps, Coverage& coverage,
                      std::ostream* trace);

}  // namespace rmgr::sim
