// Whatever may block, as a user's file can, is done by a child process.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "cmd/io/loop.hpp"
#include "exec/process/children.hpp"

namespace rmgr::web {

// Those that a hung disk keeps from dying count too.
constexpr std::size_t most_helpers = 32;

class Helpers {
public:
    explicit Helpers(Loop& loop);

    // As `spawn_self`. Throws if there are too many.
    pid_t start(const std::vector<std::string>& arguments, std::span<const int> descriptors);
    void kill(pid_t helper) const;

private:
    void reap();

    std::set<pid_t> unreaped_;  // so no other process has these ids
    SignalWatcher child_ended_;
};

}  // namespace rmgr::web
