// What the control plane needs of a database. store/ implements it with SQLite.
//
// The writes of one batch are its change set. They are gathered in one open transaction, so that a
// later request of the batch reads what an earlier one wrote. The caller commits that transaction,
// or rolls it back.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/job/dependency.hpp"
#include "core/job/event_record.hpp"
#include "core/state/cluster_state.hpp"
#include "core/storage/submission.hpp"
#include "core/storage/tables.hpp"

namespace rmgr {

using ContextId = std::int64_t;

struct StoredJob {
    Submission submission;
    ContextId context = 0;
    std::optional<ScriptId> script;
    bool erased = false;  // The job's environment has been erased.
};

// This answer to a request with many jobs is kept for a client that sends the request again.
struct Receipt {
    JobId first_id = 0;
    std::vector<std::string> refusals;  // Each is the job's index, a space and an encoded Failure.
};

struct Snapshot {
    ClusterState cluster;
    std::vector<JobId> attached;    // These are the unfinished jobs of `rmgr run`.
    std::vector<JobId> unreadable;  // The records of these jobs are damaged.
};

class Storage : public Interface {
public:
    virtual RowTable& rows() = 0;
    virtual ScriptTable& scripts() = 0;
    virtual NotificationTable& notifications() = 0;
    virtual RemovalTable& removals() = 0;
    virtual MemberTable& members() = 0;
    virtual PilotTable& pilots() = 0;

    // These functions concern the database as a whole.

    virtual Snapshot load(Now now, Policies policies) = 0;
    [[nodiscard]] virtual JobId last_job() const = 0;
    [[nodiscard]] virtual std::int64_t last_event() const = 0;
    // Until `take_over`, this is true of a restored backup, and of a new database in place of a
    // deleted one.
    virtual bool is_replacement() = 0;
    virtual void take_over() = 0;

    // These functions add jobs.

    virtual std::optional<JobId> job_with_token(const std::string& token) = 0;
    virtual std::optional<Receipt> receipt(const std::string& token) = 0;
    virtual void save_receipt(const std::string& token, const Receipt& receipt) = 0;
    virtual ContextId share_context(const Context& context) = 0;
    // The job's `submitted` transition must be recorded in the same transaction.
    virtual JobId add_job(const Submission& submission, ContextId context, JobState state,
                          std::optional<ScriptId> script) = 0;
    // Makes sure that no id up to `id` is given out.
    virtual void retire_ids(JobId id) = 0;

    // These functions read what is known of a job.

    virtual StoredJob job(JobId id) = 0;
    virtual Context context(ContextId id) = 0;
    // Returns nothing if there never was such a job.
    virtual std::optional<JobStatus> status_of(JobId id) = 0;
    // Returns the tasks that ended in `state`. For `held`, these were held when they were skipped.
    virtual RangeSet outcomes(JobId id, JobState state) = 0;
    // Returns the requests of the tasks that differ from their array, even of ended tasks.
    virtual std::map<Position, Request> own_requests(JobId id) = 0;
    virtual std::vector<JobId> children_of(JobId parent) = 0;
    // Returns the number of the next attempt, and any own request, of each of these tasks.
    virtual TaskNotes next_attempts(JobId id, const Numbering& numbering,
                                    const RangeSet& positions) = 0;
    // Returns the largest memory peak of the last few runs of this command in this directory. A run
    // that was out of memory counts as needing more than it had.
    virtual std::optional<Bytes> usual_peak(const JobSpec& spec, const std::string& user) = 0;
    // Tells whether the attempt was recorded as lost because this node was unreachable.
    virtual bool was_given_up(const AttemptKey& key, NodeId node) = 0;
    // Returns the number of the last attempt before this one that opened its logs.
    virtual std::optional<std::int64_t> last_run_before(const AttemptKey& key) = 0;
    // Tells whether an admin has held or paused the job, so that its owner cannot undo that.
    virtual bool has_admin_hold(JobId id) = 0;

    // These functions change a job.

    // `cluster` is the state after the transitions.
    virtual void record(std::span<const Transition> transitions, const ClusterState& cluster,
                        WallTime now) = 0;
    // Logs an event that changes no job.
    virtual void add_event(const EventRecord& event) = 0;
    virtual void amend(JobId id, const Submission& submission) = 0;
    virtual void set_admin_hold(JobId id, bool is_held) = 0;
    virtual void replace_environment(JobId id, const std::vector<std::string>& environment) = 0;
    // Cancels a job whose record cannot be read, so that the others can go on.
    virtual void abandon(JobId id, WallTime now) = 0;

    // These functions prune jobs.

    // Deletes a limited number of the attempts and events of these jobs, so that `forget` is quick.
    // Returns the first job that still has some.
    virtual std::optional<JobId> delete_details(std::span<const JobId> ended) = 0;
    // Deletes the jobs, except for what later dependencies on them need.
    virtual void forget(std::span<const JobId> ended) = 0;
    virtual std::optional<WallTime> last_pruning() = 0;
    virtual void set_last_pruning(WallTime time) = 0;

    // These functions concern nodes, reservations and usage.

    virtual std::optional<std::string> epoch_of(NodeId node) = 0;
    // Without an epoch, the stored one stays.
    virtual void save_node(NodeId id, const Node& node,
                           const std::optional<std::string>& epoch) = 0;
    virtual std::optional<std::int64_t> reservation_with_token(const std::string& token) = 0;
    // Gives all the parts one new id, and returns it.
    virtual std::int64_t add_reservation(std::span<Reservation> parts, const std::string& token,
                                         WallTime now) = 0;
    virtual void remove_reservation(std::int64_t id) = 0;
    // Sums the attempts that have ended, in the hours that begin from `since` and before `until`.
    virtual std::map<Owner, Consumption> usage_between(WallTime since, WallTime until) = 0;
    virtual std::optional<WallTime> first_usage() = 0;
};

}  // namespace rmgr
