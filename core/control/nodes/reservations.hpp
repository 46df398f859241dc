// The handling of `rmgr resource reserve` and `rmgr resource unreserve`.
#pragma once

#include <vector>

#include "core/control/context/state.hpp"
#include "core/messages/resources.hpp"
#include "core/messages/scheduling.hpp"

namespace rmgr::control {

message::Reserved add_reservation(State& state, const message::Reserve& request);
message::Reserved remove_reservation(State& state, const message::Unreserve& request);
std::vector<message::ReservationReport> report_reservations(const ClusterState& cluster);

}  // namespace rmgr::control
