#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/job/job.hpp"

namespace rmgr {

// Picks jobs. Every part that is set must match; with none set, all jobs do.
struct Selector {
    std::vector<JobId> ids;           // each must exist
    std::optional<std::string> name;  // `*` and `?` are wildcards
    std::vector<JobState> states;
    std::optional<std::string> user;
    std::optional<std::string> queue;
    std::optional<bool> ended;
    std::optional<JobId> submitted_by;  // the job from inside which they were submitted
    std::optional<WallTime> ended_before;
    // Narrows jobs of `ids` to some of their tasks. A job with no range here is meant as a whole.
    std::vector<TaskRange> tasks;
    bool own = false;  // with neither ids nor a user: only the jobs of whoever asks
    std::optional<WallTime> active_since;  // they are unfinished, or have ended since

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
