// The queues, accounts, nodes and resources that a job can name, for other systems' commands.
#pragma once

#include "core/control/context/state.hpp"
#include "core/control/context/user.hpp"
#include "core/messages/dialects.hpp"

namespace rmgr::control {

message::Offer offer_to(const User& user, State& state);

}  // namespace rmgr::control
