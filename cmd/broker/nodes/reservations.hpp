// `resource reserve` and `resource unreserve`.
#pragma once

#include "cmd/broker/books/books.hpp"
#include "core/messages/resources.hpp"
#include "core/messages/scheduling.hpp"

namespace rmgr {

message::Reserved add_reservation(Books& books, const message::Reserve& request);
message::Reserved remove_reservation(Books& books, const message::Unreserve& request);
std::vector<message::ReservationReport> report_reservations(const ClusterState& cluster);

}  // namespace rmgr
