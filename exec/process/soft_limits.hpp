// Handles resource limits (`ulimit`) and priorities, in the form of Context::soft_limits.
#pragma once

#include <sys/resource.h>

#include <string>
#include <vector>

namespace rmgr {

std::vector<std::string> own_soft_limits();
std::vector<std::string> own_hard_limits();

// Returns a one-line warning for each soft limit that is above its hard limit.
std::vector<std::string> limits_out_of_reach(const std::vector<std::string>& soft,
                                             const std::vector<std::string>& hard);

struct LimitChange {
    int resource = 0;
    rlimit value{};
};
// Returns what a child of this process must set to get `soft`, as far as the hard limits allow.
std::vector<LimitChange> changes_to_reach(const std::vector<std::string>& soft);

}  // namespace rmgr
