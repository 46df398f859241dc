#pragma once

#include "core/config/config.hpp"
#include "core/control/context/state.hpp"
#include "core/control/context/user.hpp"
#include "core/messages/dialects.hpp"

namespace rmgr::control {

message::Offer offer_to(const User& user, State& state);
message::TaskSets task_sets_of(JobId id, State& state);

}  // namespace rmgr::control
