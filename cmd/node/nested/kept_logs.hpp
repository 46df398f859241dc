// Keeps the default logs of an instance whose folder is temporary. They are written outside that
// folder from the start, so they remain however the instance ends. Later instances remove old ones.
#pragma once

#include <string>

#include "cmd/api/instance/instance.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class KeptLogs {
public:
    // Creates a new folder, and makes the instance's `logs` a link to it. Throws.
    explicit KeptLogs(const Instance& instance);

    // Tells the user where the logs are, if there are any. Call this when the jobs have ended.
    void finish();

private:
    std::string folder_;
    UniqueFd lock_;
};

}  // namespace rmgr
