// What running jobs use now, from the difference between two answers of their executors.
#pragma once

#include <map>

#include "cmd/cli/top/scene.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli::top {

class Meter {
public:
    // Asks about the started rows that were not just read, and forgets all others. False if there
    // was none to ask about. A node that does not answer holds this up for a second.
    bool read(Client& client, const Rows& rows);
    void fill(Rows& rows) const;

private:
    struct Reading {
        Clock::time_point time;
        std::map<JobKey, Usage> tasks;
        LiveUse use;
    };
    std::map<JobKey, Reading> readings_;
};

}  // namespace rmgr::cli::top
