// What the broker tells the helper processes of a job that was submitted with another system's
// command. Only those processes know what the job's dialect means.
#pragma once

#include "core/job/job.hpp"

namespace rmgr {

// This variable holds the Briefing as JSON.
constexpr const char* briefing_variable = "RM_BRIEFING";

// These are the facts that the starter cannot read from the variables that every job gets.
struct Briefing {
    struct Array {
        TaskId first = 0;
        TaskId last = 0;
        std::int64_t step = 1;
        std::int64_t count = 0;

        static void fields(auto& self, auto& visit) {
            visit("first", self.first);
            visit("last", self.last);
            visit("step", self.step);
            visit("count", self.count);
        }
    };

    std::string dialect;
    std::vector<std::string> tags;
    std::string name;
    std::string user;
    std::string queue;
    std::optional<std::string> account;
    JobId serial = 0;
    std::optional<Array> array;
    std::vector<std::int64_t> cpus;  // This has one entry for each node.
    std::optional<Duration> time_limit;
    // This is the job's directory, even if the job starts in a scratch directory.
    std::string home;
    // This is the job's private folder. It may not exist yet, and is removed after the job.
    std::string folder;
    std::optional<std::string> output;
    std::optional<std::string> error;

    static void fields(auto& self, auto& visit) {
        visit("dialect", self.dialect);
        visit("tags", self.tags);
        visit("name", self.name);
        visit("user", self.user);
        visit("queue", self.queue);
        visit("account", self.account);
        visit("serial", self.serial);
        visit("array", self.array);
        visit("cpus", self.cpus);
        visit("time_limit_s", self.time_limit);
        visit("home", self.home);
        visit("folder", self.folder);
        visit("output", self.output);
        visit("error", self.error);
    }
};

}  // namespace rmgr
