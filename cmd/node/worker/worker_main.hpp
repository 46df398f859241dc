// The worker that a broker starts for its own machine. Neither role is for users.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rmgr {

// `arguments` are those after the role. A worker takes its spool folder, then those of a reviver if
// it may become one, and finds its connection to the broker on descriptor 3.
int worker_main(std::span<const std::string> arguments);
// Takes its spool folder and the instance's cgroup as JSON. The launcher is on descriptor 4.
int shared_worker_main(std::span<const std::string> arguments);

}  // namespace rmgr
