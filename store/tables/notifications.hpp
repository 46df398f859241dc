// The endings of jobs whose --notify command has not yet run to its end, and the events that a
// job's watcher has yet to hear of.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/job/job.hpp"
#include "store/file/database.hpp"

namespace rmgr {

struct Notification {
    std::int64_t id = 0;  // never reused
    JobId job = 0;
    TaskCounts counts;  // at that ending; a `retry` may have reopened the job since
    std::optional<std::int64_t> first_event;  // set: it is for the watcher
    std::optional<std::int64_t> last_event;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("job", self.job);
        TaskCounts::fields(self.counts, visit);
        visit("first_event", self.first_event);
        visit("last_event", self.last_event);
    }
};

// Jobs without a command cost no query.
class Notifications {
public:
    explicit Notifications(Database& database) : database_(&database) {}

    // For each job that may have a command, before it ends.
    void expect(JobId job) { expected_.add(job); }
    void job_ended(JobId job, const TaskCounts& counts);
    void add_event(JobId job, std::int64_t sequence);
    // Of each user, so that nobody waits for the commands of another.
    std::vector<Notification> oldest(std::int64_t most);
    // Not set if it was removed before.
    std::optional<Notification> remove(std::int64_t id);
    std::optional<JobId> job_of(std::int64_t id) {
        return database_->value<JobId>("SELECT job FROM notifications WHERE id = ?", id);
    }
    void rolled_back() { known_empty_ = false; }

    // Their jobs must be kept.
    RangeSet jobs();

private:
    Database* database_;
    RangeSet expected_;
    bool known_empty_ = false;
};

}  // namespace rmgr
