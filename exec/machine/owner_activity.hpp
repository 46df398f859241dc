// Detects signs that the machine's owner is using it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "exec/cgroup/layout.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class InputWatch {
public:
    // Returns the time since the last input on any device that matches these patterns.
    Duration idle_time(const std::vector<std::string>& patterns);

private:
    bool has_events(const std::string& device);

    std::map<std::string, UniqueFd> event_devices_;
    std::string interrupts_;
    WallTime last_input_;
};

// Returns the CPU time used by everything except rmgr's jobs. Only differences are meaningful.
Duration cpu_time_outside(const CgroupLayout& jobs);
// Returns false for a machine that has no battery.
bool is_on_battery();

}  // namespace rmgr
