// The executor supervises one job at a time, and outlives workers and brokers.
//
// It journals an attempt before starting it, and the result before reporting it. It serves one
// worker at a time and reads all of that worker's messages first, so it misses no launch.
#pragma once

#include <span>
#include <string>

namespace rmgr {

// `arguments` are the spool folder and the executor's name. messages.hpp lists its descriptors.
int executor_main(std::span<const std::string> arguments);

}  // namespace rmgr
