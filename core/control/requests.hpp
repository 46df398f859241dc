// Checks a client's permission, and gives its request to the part that handles it.
#pragma once

#include "core/control/components.hpp"

namespace rmgr::control {

// Throws the error that is to be the reply. A handler refuses before it changes anything.
void handle_request(Components& components, const Caller& caller, message::Request request);

}  // namespace rmgr::control
