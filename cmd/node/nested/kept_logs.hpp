// The default logs of an instance whose folder is temporary. They are written outside that folder
// from the start, so they remain however the instance ends. Later instances remove old ones.
#pragma once

#include <string>

#include "cmd/api/instance/instance.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class KeptLogs {
public:
    // Makes a new folder, and the instance's `logs` a link to it. Throws.
    explicit KeptLogs(const Instance& instance);

    // Once the jobs have ended: tells the user where the logs are, if there are any.
    void finish();

private:
    std::string folder_;
    UniqueFd lock_;
};

}  // namespace rmgr
