// Reports about rmgr's own processes that a signal has stopped.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/job/attempt.hpp"

namespace rmgr {

struct StoppedProcess {
    std::string role;  // This is "worker", "launcher" or "executor".
    std::int64_t pid = 0;
    std::vector<AttemptKey> attempts;  // Only an executor has attempts.

    bool operator==(const StoppedProcess&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("role", self.role);
        visit("pid", self.pid);
        visit("attempts", self.attempts);
    }
};

// The worker sends this whenever the list changes.
struct StoppedExecutors {
    static constexpr std::string_view type = "stopped_executors";
    std::vector<StoppedProcess> executors;

    static void fields(auto& self, auto& visit) { visit("executors", self.executors); }
};

}  // namespace rmgr
