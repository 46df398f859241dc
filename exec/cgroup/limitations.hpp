// Describes which limits cannot be enforced with the available controllers, and how to get the
// others.
#pragma once

#include <vector>

#include "exec/cgroup/layout.hpp"

namespace rmgr {

std::vector<Limitation> limitations_of(const CgroupLayout& layout);

}  // namespace rmgr
