// Sends a change to the broker so that a crash of the broker cannot apply it twice.
#pragma once

#include "cmd/client/client.hpp"

namespace rmgr {

// Throws if the broker goes away during a change that is not repeatable.
message::Changed send_change(Client& client, const message::Change& request);

}  // namespace rmgr
