// The two roles that run a machine's jobs. Neither is for users.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rmgr {

constexpr std::string_view worker_role = "--role=worker";
constexpr std::string_view executor_role = "--role=executor";

// `arguments` are those after the role. A worker takes its spool folder, then those of a reviver if
// it may become one, and finds its connection to the broker on descriptor 3.
int worker_main(std::span<const std::string> arguments);
int executor_main(std::span<const std::string> arguments);

}  // namespace rmgr
