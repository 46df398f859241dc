// Turns the arguments of `resource reserve` into a request.
#pragma once

#include "cmd/cli/command.hpp"
#include "core/messages/scheduling.hpp"

namespace rmgr::cli {

// From the options of `resource reserve`, and the nodes that follow that word.
message::Reserve reservation_of(const Arguments& arguments);

}  // namespace rmgr::cli
