// What admins ask for: changes to nodes, reservations, the config, tokens and sites.
#pragma once

#include "tests/sim/control/world.hpp"

namespace rmgr::sim {

void drain_node(World& world);
void change_reservations(World& world);
void reload_config(World& world);
void stop_broker(World& world);
void give_up_node(World& world);
void revoke_token(World& world);
void control_site(World& world);

// Undoes whatever could keep a job waiting for ever. It sends nothing if there is no such thing, so
// that it does not hide a step which the control plane has forgotten to ask for.
void clear_obstacles(World& world);

}  // namespace rmgr::sim
