// The version of rmgr, which the build sets.
#pragma once

#include <cstdint>
#include <string_view>

namespace rmgr {

std::string_view version();

// Raised only for a change that an older peer would misread; new members and types need none.
constexpr std::int64_t protocol_version = 2;
// Version 2 changed only how jobs are submitted and amended. Workers, and the processes that serve
// running jobs, still speak this one, because they outlive an upgrade of the broker or precede it.
constexpr std::int64_t oldest_protocol_version = 1;

}  // namespace rmgr
