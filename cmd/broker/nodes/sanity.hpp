// A worker's word must not be able to harm the broker. These throw protocol errors.
#pragma once

#include "core/config/node_settings.hpp"
#include "core/pool/machine.hpp"

namespace rmgr {

void check_sane(const Disks& disks);
void check_sane(const Machine& machine);
void check_sane(const NodeSettings& settings);

}  // namespace rmgr
