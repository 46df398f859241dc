// Who has been charged what, beside what the weights give them.
#pragma once

#include "cmd/broker/books.hpp"
#include "cmd/wire/scheduling_messages.hpp"

namespace rmgr {

message::UsageReport report_usage(Books& books, const message::UsageQuery& request);

}  // namespace rmgr
