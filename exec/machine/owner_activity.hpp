// Signs that somebody is using this machine.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "exec/cgroup/layout.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class InputWatch {
public:
    // Since a key was pressed or the mouse moved, on devices that match these patterns.
    Duration idle_time(const std::vector<std::string>& patterns);

private:
    bool has_events(const std::string& device);

    std::map<std::string, UniqueFd> event_devices_;
    std::string interrupts_;
    WallTime last_input_;
};

// The CPU time that all but rmgr's jobs have used. Only differences mean anything.
Duration cpu_time_outside(const CgroupLayout& jobs);
// False for a machine that has no battery.
bool is_on_battery();

}  // namespace rmgr
