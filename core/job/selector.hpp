// How a request names the jobs that it is about.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/job/job.hpp"

namespace rmgr {

// A job must match every field that is set. If none is set, all jobs match.
struct Selector {
    std::vector<JobId> ids;           // Each of these jobs must exist.
    std::optional<std::string> name;  // `*` and `?` are wildcards.
    std::vector<JobState> states;
    std::optional<std::string> user;
    std::optional<std::string> queue;
    std::optional<bool> ended;
    std::optional<JobId> submitted_by;  // They were submitted from inside this job.
    std::optional<WallTime> ended_before;
    // Narrows jobs of `ids` to some of their tasks. A job with no range here is selected as a
    // whole.
    std::vector<TaskRange> tasks;
    bool own = false;                      // Without ids or a user, only the caller's jobs match.
    std::optional<WallTime> active_since;  // They are unfinished, or have ended since then.

    static void fields(auto& self, auto& visit) {
        visit("ids", self.ids);
        visit("name", self.name);
        visit("states", self.states);
        visit("user", self.user);
        visit("queue", self.queue);
        visit("ended", self.ended);
        visit("submitted_by", self.submitted_by);
        visit("ended_before", self.ended_before);
        visit("tasks", self.tasks);
        visit("own", self.own);
        visit("active_since", self.active_since);
    }
};

}  // namespace rmgr
