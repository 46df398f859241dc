// Describes what the orphaned processes of a job are doing. Only their owner can see all of it.
#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/units.hpp"

namespace rmgr {

// A tree is a process whose parent is outside the job, together with its descendants.
struct TreeActivity {
    pid_t pid = 0;
    std::string command;  // of its youngest process; shortened
    Duration age{};
    bool own_session = false;
    bool in_background = false;
    bool has_executed = false;    // one of them has called exec since it was forked
    std::optional<Bytes> unread;  // set if its input is a pipe from the job, or a file after `&`
    bool runnable = false;        // one of them runs, or waits for a CPU or a disk
    bool polls = false;           // one of them is `sleep`
    bool only_sleeps = false;
    std::optional<Duration> sleep_length;  // what that `sleep` was asked for
    Duration sleep_age{};
    Duration cpu{};
    Bytes written = 0;

    static void fields(auto& self, auto& visit) {
        visit("pid", self.pid);
        visit("command", self.command);
        visit("age_s", self.age);
        visit("own_session", self.own_session);
        visit("in_background", self.in_background);
        visit("has_executed", self.has_executed);
        visit("unread_bytes", self.unread);
        visit("runnable", self.runnable);
        visit("polls", self.polls);
        visit("only_sleeps", self.only_sleeps);
        visit("sleep_length_s", self.sleep_length);
        visit("sleep_age_s", self.sleep_age);
        visit("cpu_s", self.cpu);
        visit("written_bytes", self.written);
    }
};

struct ActivityQuery {
    static constexpr std::string_view type = "activity_query";
    std::vector<std::int64_t> pids;  // parents come before their children
    std::int64_t input = 0;          // the inode of the job's own standard input

    static void fields(auto& self, auto& visit) {
        visit("pids", self.pids);
        visit("input", self.input);
    }
};

// Describes at most the first thousand trees. `session` is the job's session. If its leader still
// runs, that is the terminal leader, which is left out.
std::vector<TreeActivity> activity_of(const ActivityQuery& query, pid_t session);

}  // namespace rmgr
