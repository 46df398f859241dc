#pragma once

#include "cmd/client/client.hpp"

namespace rmgr::cli {

// Runs the job joined to our streams, and returns the code to exit with. It gets a terminal only if
// we have one.
int run_in_foreground(Client& client, message::Submit request, bool with_terminal);

}  // namespace rmgr::cli
