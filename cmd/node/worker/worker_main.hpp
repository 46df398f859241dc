// Runs the worker that a broker starts for its own machine.
#pragma once

#include <span>
#include <string>

namespace rmgr {

// The broker is on descriptor 3. On a shared instance, the launcher is on descriptor 4.
int worker_main(std::span<const std::string> arguments);

}  // namespace rmgr
