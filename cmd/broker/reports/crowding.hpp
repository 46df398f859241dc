// Finds the deadlock of a job that waits for jobs to which it leaves no room.
#pragma once

#include "cmd/broker/books/books.hpp"
#include "cmd/wire/messages/jobs.hpp"

namespace rmgr {

message::JobIds crowded_out(Books& books, const message::CrowdedOut& request);

}  // namespace rmgr
