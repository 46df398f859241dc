// What each public request does. submitting.cpp has `submit`, watching.cpp those that last, and
// operations.cpp the rest.
#pragma once

#include "cmd/broker/protocol/exchange.hpp"
#include "cmd/broker/protocol/request.hpp"

namespace rmgr::protocol {

void start(Exchange& exchange, PublicRequest request);

void perform(Exchange& exchange, JobList jobs);
void perform(Exchange& exchange, Wait request);
void perform(Exchange& exchange, Events request);
void perform(Exchange& exchange, const Resources& request);

}  // namespace rmgr::protocol
