// The broker's writes. They gather in one transaction until `commit`; after an error of kind
// `storage`, call `roll_back` and `load` again.
//
// store.cpp has transactions and new jobs, recording.cpp what happens to them, loading.cpp reading
// them back, pruning.cpp forgetting them, erasure.cpp their environments, and accounting.cpp usage
// and reservations.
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
#include "store/file/database.hpp"
#include "store/file/watermark.hpp"
#include "store/tables/members.hpp"
#include "store/tables/notifications.hpp"
#include "store/tables/pilots.hpp"
#include "store/tables/removals.hpp"
#include "store/tables/rows.hpp"
#include "store/tables/scripts.hpp"

namespace rmgr {

struct Submission {
    std::optional<std::string> token;
    UserId uid = 0;
    std::string user;
    std::optional<JobId> submitted_by;
    WallTime submitted_at;
    std::optional<Attachment> attachment;
    JobSpec spec;
    std::vector<std::string> variables;     // its own, on top of its context's
    std::optional<std::string> log_folder;  // its owner's; not set: the instance's
    std::optional<NodeId> origin;           // where it was submitted, if not on the broker's node
    // Records of the variables that its options set. They outlast the erasure of the values.
    std::vector<std::string> given_variables;
    bool clean_environment = false;          // it inherited only the basic variables
    std::optional<std::string> script_path;  // these two are as in ScriptCopy
    std::int64_t script_word = 0;

    bool operator==(const Submission&) const = default;
    // The columns of `jobs`. The request is in `profiles`, and the variables in `job_variables`.
    static void fields(auto& self, auto& visit) {
        visit("token", self.token);
        visit("uid", self.uid);
        visit("user", self.user);
        visit("submitted_by", self.submitted_by);
        visit("submitted_at", self.submitted_at);
        visit("attachment", self.attachment);
        visit("given_variables", self.given_variables);
        visit("clean_environment", self.clean_environment);
        visit("script_path", self.script_path);
        visit("script_word", self.script_word);
        visit("log_folder", self.log_folder);
        visit("origin", self.origin);
        JobSpec::fields_but_request(self.spec, visit);
    }
};

using ContextId = std::int64_t;

struct StoredJob {
    Submission submission;
    ContextId context = 0;
    std::optional<ScriptId> script;
    bool erased = false;  // its environment is gone
};

// What became of a batch of jobs, for a client that sends it again.
struct Receipt {
    JobId first_id = 0;
    std::vector<std::string> refusals;  // each is the job's index, a space and the message
};

struct Snapshot {
    ClusterState cluster;
    std::vector<JobId> attached;  // unfinished jobs of `run`
    std::vector<JobId> unreadable;
};

// The counts of a job that is no array.
TaskCounts counts_of_plain(JobState state);

class Store {
public:
    // Creates the database if there is none. Refuses a newer or a damaged one, leaving it as it is.
    // So too one that is behind `reached`, unless it is a replacement: that goes on from there.
    explicit Store(const std::string& path, const Watermark& reached = {});

    [[nodiscard]] Database& database() { return database_; }
    [[nodiscard]] Rows& rows() { return rows_; }
    [[nodiscard]] Scripts& scripts() { return scripts_; }
    [[nodiscard]] Notifications& notifications() { return notifications_; }
    [[nodiscard]] Removals& removals() { return removals_; }

    [[nodiscard]] Members& members() { return members_; }
    [[nodiscard]] PilotRecords& pilots() { return pilots_; }
    [[nodiscard]] Watermark watermark() const { return {last_job_, last_event_}; }

    Snapshot load(Now now, Policies policies = {});
    StoredJob job(JobId id);
    Context context(ContextId id);
    // Not set if there never was such a job.
    std::optional<JobStatus> status_of(JobId id);
    // The positions that ended so; for `held`, those that were held when they were skipped.
    RangeSet outcomes(JobId id, JobState state);
    // Of its tasks, ended ones included.
    std::map<Position, Request> own_requests(JobId id);
    std::vector<JobId> children_of(JobId parent);
    // For each of these tasks that has run: the number of its next attempt. Any may have a request.
    TaskNotes next_attempts(JobId id, const Numbering& numbering, const RangeSet& positions);
    // The largest peak among the last few successes of this command in this directory. One that ran
    // out of memory counts as needing more than it had.
    std::optional<Bytes> usual_peak(const JobSpec& spec, const std::string& user);
    // Whether it was recorded as lost because its node was unreachable.
    bool was_given_up(const AttemptKey& key, NodeId node);
    // The number of the last attempt before this one that got as far as its logs.
    std::optional<std::int64_t> last_run_before(const AttemptKey& key);
    std::optional<JobId> job_with_token(const std::string& token);
    std::optional<Receipt> receipt(const std::string& token);
    std::optional<std::string> epoch_of(NodeId node);
    std::optional<std::int64_t> reservation_with_token(const std::string& token);
    // Of attempts that have ended, in the hours that begin at `since` or later, and before `until`.
    std::map<Owner, Consumption> usage_between(WallTime since, WallTime until);
    std::optional<WallTime> first_usage();
    // Whether an admin has held or paused it.
    bool is_restrained(JobId id);

    ContextId share_context(const Context& context);
    // The job's `submitted` transition must be recorded in the same transaction.
    JobId add_job(const Submission& submission, ContextId context, JobState state,
                  std::optional<ScriptId> script = {});
    void amend(JobId id, const Submission& submission);
    void set_restrained(JobId id, bool restrained);
    void save_receipt(const std::string& token, const Receipt& receipt);
    // `ledger` is what the transitions left.
    void record(std::span<const Transition> transitions, const ClusterState& cluster, WallTime now);
    // An event that changes nothing.
    void add_event(const EventRecord& event, const std::optional<RangeSet>& positions = {});
    void save_node(NodeId id, const Node& node, const std::optional<std::string>& epoch = {});
    // Gives the parts one new id, and returns it.
    std::int64_t add_reservation(std::span<Reservation> parts, const std::string& token,
                                 WallTime now);
    void remove_reservation(std::int64_t id);
    // Makes sure that no id up to `id` is given out.
    void retire_ids(JobId id);
    // From now on the database is no replacement, and is held to its watermark.
    void take_over();
    // Ends a job whose record cannot be read, so that the rest can go on.
    void abandon(JobId id, WallTime now);
    // Deletes a bounded part of the attempts and events of these ended jobs, so that `forget` is
    // quick. Returns the first job that has some left.
    std::optional<JobId> thin_out(std::span<const JobId> ended);
    // Keeps only what later dependencies on them need.
    void forget(std::span<const JobId> ended);
    // When history was last held against its limits.
    std::optional<WallTime> last_pruning();
    void set_last_pruning(WallTime time);

    // The first time, from `from` on, at which a job's environment is due to be erased.
    std::optional<WallTime> next_erasure(WallTime from);
    // Erases up to `most` that are due, and returns how many. A job whose notification or watcher
    // has yet to run keeps its own.
    std::int64_t erase_environments(WallTime now, std::int64_t most);
    // Gives a job whose environment was erased another.
    void replace_environment(JobId id, const std::vector<std::string>& environment);
    // What was erased stays in the write-ahead log until `clear_log`, after a commit, succeeds.
    [[nodiscard]] bool log_holds_erased() const { return log_holds_erased_; }
    void clear_log();

    // With `durable`, this and all earlier commits are on the disk when it returns.
    void commit(bool durable);
    void roll_back();
    // Throws unless there is room to write again.
    void probe();
    // The log is cut back to this size whenever it starts afresh.
    void limit_log(Bytes size = 8 * mib);

private:
    struct JobUpdate;
    static constexpr JobId retired_ids = 0;  // in `outcomes`

    std::int64_t share_profile(ContextId context, const Request& request);
    // The same profile with another environment.
    std::int64_t profile_with(std::int64_t profile, const std::vector<std::string>& environment);
    void change_profile(JobId id, const Request& request);
    void drop_profile_if_unused(std::int64_t profile);
    void record_event(const Transition& transition, WallTime now);
    void record_attempt(const Transition& transition, const AttemptKey& key, WallTime now);
    void record_tasks(const Transition& transition);
    void record_usage(std::span<const Transition> transitions, WallTime now);
    void load_accounting(ClusterState& cluster);
    void update_job(JobId id, const JobUpdate& update, const ClusterState& cluster);
    std::map<AttemptKey, Attempt> open_attempts();
    std::map<JobId, TaskNotes> all_notes();
    void shrink_file();
    void load_counters();
    void save_counters();

    Database database_;
    Rows rows_{database_};
    Scripts scripts_{database_};
    Notifications notifications_{database_};
    Removals removals_{database_};
    Members members_{database_};
    PilotRecords pilots_{database_};
    std::map<std::pair<ContextId, Request>, std::int64_t> profiles_;  // some of those on disk
    JobId last_job_ = 0;
    std::int64_t last_event_ = 0;
    bool shrunk_ = false;
    bool log_holds_erased_ = false;
    bool unsynced_ = true;  // an earlier broker may have died between its commit and its sync
};

}  // namespace rmgr
