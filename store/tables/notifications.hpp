// Stores the --notify commands that have yet to finish, and the events that a job's event log
// writer has yet to receive.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/storage/tables.hpp"
#include "store/file/database.hpp"

namespace rmgr {

// Jobs without a --notify command cost no query here.
class Notifications final : public NotificationTable {
public:
    explicit Notifications(Database& database) : database_(&database) {}

    // Call this for each job that may have a command, before the job ends.
    void expect(JobId job) { expected_.add(job); }
    void job_ended(JobId job, const TaskCounts& counts);
    void add_event(JobId job, std::int64_t sequence);
    std::vector<Notification> oldest(std::int64_t most) override;
    std::optional<Notification> remove(std::int64_t id) override;
    std::optional<JobId> job_of(std::int64_t id) override {
        return database_->value<JobId>("SELECT job FROM notifications WHERE id = ?", id);
    }
    void rolled_back() { known_empty_ = false; }

    RangeSet jobs() override;

private:
    Database* database_;
    RangeSet expected_;
    bool known_empty_ = false;
};

}  // namespace rmgr
