// Who has been charged what, beside what the weights give them.
#pragma once

#include "cmd/broker/books/books.hpp"
#include "core/messages/scheduling.hpp"

namespace rmgr {

message::UsageReport report_usage(Books& books, const message::UsageQuery& request);

}  // namespace rmgr
