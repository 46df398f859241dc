// Processes of ours that a signal has stopped.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/job/attempt.hpp"

namespace rmgr {

struct StoppedProcess {
    std::string role;  // worker, launcher or executor
    std::int64_t pid = 0;
    std::vector<AttemptKey> attempts;  // of an executor

    bool operator==(const StoppedProcess&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("role", self.role);
        visit("pid", self.pid);
        visit("attempts", self.attempts);
    }
};

// Worker: on each change.
struct StoppedExecutors {
    static constexpr std::string_view type = "stopped_executors";
    std::vector<StoppedProcess> executors;

    static void fields(auto& self, auto& visit) { visit("executors", self.executors); }
};

}  // namespace rmgr
