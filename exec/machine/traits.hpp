// Finds the properties that a worker advertises besides its hardware: system, load and mounts.
#pragma once

#include "core/pool/machine.hpp"

namespace rmgr {

// The site and the labels are left empty, because they come from the config.
Traits discover_traits();
// Returns the one-minute load average, to the nearest tenth.
double load_average();
Disks discover_disks();
Disks disks_in(std::string_view mountinfo, std::string_view host, std::string_view boot);

}  // namespace rmgr
