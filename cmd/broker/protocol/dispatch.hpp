// Runs a public operation for a call, and writes its result. submit.cpp has `submit`, watches.cpp
// has the operations that stay open, and dispatch.cpp has the rest.
#pragma once

#include "cmd/api/operations/table.hpp"
#include "cmd/broker/protocol/call.hpp"

namespace rmgr::protocol {

void start(Call& call, op::Operation request);

void perform(Call& call, op::Submit jobs);
void perform(Call& call, op::Wait request);
void perform(Call& call, op::Events request);
void perform(Call& call, const op::Resources& request);

}  // namespace rmgr::protocol
