// What can go wrong around the control plane. Each fault ends by itself, except a lost machine.
#pragma once

#include "tests/sim/control/world.hpp"

namespace rmgr::sim {

void crash_broker(World& world);
void cut_power(World& world);
void fail_writes(World& world);
void fill_disk(World& world);
void move_wall_clock(World& world);
void stop_processes(World& world);
void disturb_machine(World& world);
void use_desktop(World& world);

}  // namespace rmgr::sim
