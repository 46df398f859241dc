// Asks systemd for a scope, which gives us a cgroup of our own.
#pragma once

#include <string>
#include <vector>

namespace rmgr {

// The broker calls this before it opens or locks anything. Where systemd can delegate a scope and
// we have none yet, it becomes `rmgr ARGUMENTS…` inside one, keeping its pid and descriptors 0 to
// 3. Otherwise it returns, as it always does inside any scheduler's job, which a scope would
// escape, and wherever a logout would end the scope sooner than this process.
void prepare_own_cgroup(const std::vector<std::string>& arguments);

}  // namespace rmgr
