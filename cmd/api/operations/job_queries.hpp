// The operations `list`, `show` and `why`, each of which combines several requests.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cmd/api/operations/requester.hpp"
#include "core/job/record.hpp"
#include "core/messages/jobs.hpp"
#include "core/why/explanation.hpp"

namespace rmgr {

// A record gets a task's usage only when the task ends. Until then, only its executor knows it.
bool has_live_usage(const JobRecord& job);

namespace op {

// Asks the executor of a running task for its usage, and adds that to the record.
struct AddLiveUsage {
    using Result = JobRecord;
    JobRecord job;
};

// Asks the scheduler why the job waits, or its executor why it has not started its command.
struct Explain {
    using Result = Explanation;
    JobRecord job;
};

// Fetches one page of records. With `live`, it applies AddLiveUsage to each.
struct List {
    // These keys are part of the public JSON.
    struct Result {
        std::vector<JobRecord> jobs;
        std::optional<std::string> next;

        static void fields(auto& self, auto& visit) {
            visit("jobs", self.jobs);
            visit("next", self.next);
        }
    };
    message::List page;
    bool live = false;
};

// Fetches the record of one job or task, and applies AddLiveUsage to it.
struct Show {
    using Result = JobRecord;
    Selector one;
};

// Fetches the record of one job or task, and applies Explain to it.
struct Why {
    using Result = Explanation;
    Selector one;
};

void run(Requester& broker, AddLiveUsage operation, const Then<JobRecord>& done);
void run(Requester& broker, Explain operation, const Then<Explanation>& done);
void run(Requester& broker, List operation, const Then<List::Result>& done);
void run(Requester& broker, Show operation, const Then<JobRecord>& done);
void run(Requester& broker, Why operation, const Then<Explanation>& done);

}  // namespace op
}  // namespace rmgr
