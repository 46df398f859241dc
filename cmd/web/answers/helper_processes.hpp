// Child processes for work that may block, such as reading a user's file.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "cmd/io/loop.hpp"
#include "exec/process/children.hpp"

namespace rmgr::web {

// A helper that cannot exit because its disk hangs still counts.
constexpr std::size_t most_helpers = 32;

class Helpers {
public:
    explicit Helpers(Loop& loop);

    // Works like `spawn_self`, but throws if there are too many helpers.
    pid_t start(const std::vector<std::string>& arguments, std::span<const int> descriptors);
    void kill(pid_t helper) const;

private:
    void reap();

    std::set<pid_t> unreaped_;  // No other process can have these ids until they are reaped.
    SignalWatcher child_ended_;
};

}  // namespace rmgr::web
