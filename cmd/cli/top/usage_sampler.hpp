// Measures what running jobs use now, from the difference between two readings.
#pragma once

#include <map>

#include "cmd/cli/top/scene.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli::top {

class UsageSampler {
public:
    // Reads the usage of the started rows that have no recent reading, and forgets all other rows.
    // Returns false if no reading was due. A node that does not answer delays this by a second.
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
