// `resource reserve` and `resource unreserve`.
#pragma once

#include "cmd/broker/books.hpp"
#include "cmd/wire/resource_messages.hpp"
#include "cmd/wire/scheduling_messages.hpp"

namespace rmgr {

message::Reserved add_reservation(Books& books, const message::Reserve& request);
message::Reserved remove_reservation(Books& books, const message::Unreserve& request);
std::vector<message::ReservationReport> report_reservations(const Ledger& ledger);

}  // namespace rmgr
