// What a worker advertises of its machine, besides the hardware graph.
#pragma once

#include "core/pool/machine.hpp"

namespace rmgr {

// The site and the labels are the config's to give.
Traits discover_traits();
// Over the last minute, to the nearest tenth.
double load_average();
Disks discover_disks();
Disks disks_in(std::string_view mountinfo, std::string_view host, std::string_view boot);

}  // namespace rmgr
