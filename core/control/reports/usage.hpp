// What each user and account has been charged, and the share that their weights give them.
#pragma once

#include "core/control/context/state.hpp"
#include "core/messages/scheduling.hpp"

namespace rmgr::control {

message::UsageReport report_usage(State& state, const message::UsageQuery& request);

}  // namespace rmgr::control
