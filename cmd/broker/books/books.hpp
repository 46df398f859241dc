// Keeps the engine and the database in step. All that happens between two commits is one batch: it
// is stored whole, or the engine is put back to what is on disk.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cmd/api/instance/instance.hpp"
#include "cmd/broker/books/disk_reserve.hpp"
#include "cmd/broker/books/state_folder.hpp"
#include "cmd/broker/books/watermark_file.hpp"
#include "core/engine/engine.hpp"
#include "core/job/event_record.hpp"
#include "store/queries/job_queries.hpp"
#include "store/store.hpp"

namespace rmgr {

struct Ending {
    JobId job = 0;
    JobState state = JobState::succeeded;
};

// Tasks of an array that have ended, or were reopened from that state by `retry`.
struct TaskEnding {
    JobId job = 0;
    RangeSet positions;
    JobState state = JobState::succeeded;
    bool reopened = false;
};

// What may be told and done, now that it is stored.
struct Batch {
    std::vector<Order> orders;
    std::vector<Ending> endings;
    std::vector<TaskEnding> task_endings;
    std::vector<std::pair<AttemptKey, NodeId>> lost;
    bool has_events = false;
    RangeSet jobs;  // that those concern
};

Now current_time();

inline bool is_storage_failure(const Error& error) {
    return error.kind() == ErrorKind::storage || error.kind() == ErrorKind::damaged;
}

class Books {
public:
    Books(const Instance& instance, const Policies& policies);

    Engine& engine() { return engine_; }
    [[nodiscard]] const ClusterState& cluster() const { return engine_.cluster(); }
    Store& store() { return store_; }
    JobQueries& job_queries() { return job_queries_; }
    // The jobs of `run` that were unfinished when the books were opened.
    [[nodiscard]] const std::vector<JobId>& attached_at_start() const { return attached_at_start_; }

    // If the database is a backup, holds the jobs that wait in it: they may have run since. To be
    // called once it is known which attempts were lost, and before anything is scheduled.
    void take_over_backup();
    // What the user should be told about that.
    [[nodiscard]] const std::optional<std::string>& notice() const { return notice_; }

    // Writes what the engine has decided, so that the catalogue shows it.
    void record();
    // An event that changes nothing.
    void add_event(const EventRecord& event);
    void add_intervention(JobId id, const std::string& admin, const std::string& what);
    // The attempts that this batch has found lost, since the last call.
    auto take_lost() { return std::exchange(batch_.lost, {}); }
    // Makes this batch wait for the disk. Only results can do without.
    void promise() { durable_ = true; }
    Batch commit();

    // Set from a failed batch until `recover` finds room again. Meanwhile nothing may be changed.
    [[nodiscard]] const std::optional<Error>& problem() const { return problem_; }
    void require_writable() const;
    // Also set while we live on the reserve, and while the state folder is read-only or gone.
    // Meanwhile no job is accepted or started.
    [[nodiscard]] std::optional<Error> shortage() const;
    void require_room() const;
    [[nodiscard]] bool needs_recovery() const {
        return problem_ || folder_.problem() || reserve_.needs_tending();
    }
    StateFolder& folder() { return folder_; }
    [[nodiscard]] const StateFolder& folder() const { return folder_; }
    // If the database was deleted, writes it to its path again, for the next broker.
    void save_if_deleted();
    void undo_batch(const Error& cause);
    void recover();

private:
    Store open_store();

    std::string path_;
    WatermarkFile watermark_;
    DiskReserve reserve_;
    Store store_;
    StateFolder folder_;
    JobQueries job_queries_;
    Engine engine_;
    std::vector<JobId> attached_at_start_;
    JobId last_job_at_start_ = 0;
    std::optional<std::string> notice_;
    std::vector<NodeId> online_at_commit_;
    Batch batch_;
    bool durable_;  // at first, because the last broker may have died before its sync
    std::optional<Error> problem_;
};

}  // namespace rmgr
