// A pilot is a worker that joins a pool for a limited time and leaves no files behind. It is two
// processes, a supervisor and the worker, so that either can clean up when the other is killed.
#pragma once

#include <span>
#include <string>

namespace rmgr {

int pilot_main(std::span<const std::string> arguments);

}  // namespace rmgr
