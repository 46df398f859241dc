// Writes the broker's state. Writes collect in one transaction until `commit`. After an error of
// the kind `storage`, call `roll_back` and then `load` again.
//
// store.cpp has transactions and new jobs. recording.cpp stores transitions, loading.cpp reads jobs
// back, pruning.cpp deletes them, and erasure.cpp erases their environments. accounting.cpp has
// usage and reservations.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/storage/storage.hpp"
#include "store/file/database.hpp"
#include "store/file/watermark.hpp"
#include "store/tables/members.hpp"
#include "store/tables/notifications.hpp"
#include "store/tables/pilots.hpp"
#include "store/tables/removals.hpp"
#include "store/tables/rows.hpp"
#include "store/tables/scripts.hpp"

namespace rmgr {

class Store : public Storage {
public:
    // Creates the database if there is none. A newer or damaged one is refused and left unchanged.
    // So is one that is behind `reached`, unless it is a replacement, which then continues from
    // `reached`.
    explicit Store(const std::string& path, const Watermark& reached = {});

    [[nodiscard]] Database& database() { return database_; }
    [[nodiscard]] Rows& rows() override { return rows_; }
    [[nodiscard]] Scripts& scripts() override { return scripts_; }
    [[nodiscard]] Notifications& notifications() override { return notifications_; }
    [[nodiscard]] Removals& removals() override { return removals_; }

    [[nodiscard]] Members& members() override { return members_; }
    [[nodiscard]] PilotRecords& pilots() override { return pilots_; }
    [[nodiscard]] Watermark watermark() const { return {last_job_, last_event_}; }
    [[nodiscard]] JobId last_job() const override { return last_job_; }
    [[nodiscard]] std::int64_t last_event() const override { return last_event_; }
    bool is_replacement() override { return rmgr::is_replacement(database_); }

    Snapshot load(Now now, Policies policies) override;
    StoredJob job(JobId id) override;
    Context context(ContextId id) override;
    std::optional<JobStatus> status_of(JobId id) override;
    RangeSet outcomes(JobId id, JobState state) override;
    std::map<Position, Request> own_requests(JobId id) override;
    std::vector<JobId> children_of(JobId parent) override;
    TaskNotes next_attempts(JobId id, const Numbering& numbering,
                            const RangeSet& positions) override;
    std::optional<Bytes> usual_peak(const JobSpec& spec, const std::string& user) override;
    bool was_given_up(const AttemptKey& key, NodeId node) override;
    std::optional<std::int64_t> last_run_before(const AttemptKey& key) override;
    std::optional<JobId> job_with_token(const std::string& token) override;
    std::optional<Receipt> receipt(const std::string& token) override;
    std::optional<std::string> epoch_of(NodeId node) override;
    std::optional<std::int64_t> reservation_with_token(const std::string& token) override;
    std::map<Owner, Consumption> usage_between(WallTime since, WallTime until) override;
    std::optional<WallTime> first_usage() override;
    bool has_admin_hold(JobId id) override;

    ContextId share_context(const Context& context) override;
    JobId add_job(const Submission& submission, ContextId context, JobState state,
                  std::optional<ScriptId> script) override;
    void amend(JobId id, const Submission& submission) override;
    void set_admin_hold(JobId id, bool is_held) override;
    void save_receipt(const std::string& token, const Receipt& receipt) override;
    void record(std::span<const Transition> transitions, const ClusterState& cluster,
                WallTime now) override;
    void add_event(const EventRecord& event) override { insert_event(event, {}); }
    void save_node(NodeId id, const Node& node, const std::optional<std::string>& epoch) override;
    std::int64_t add_reservation(std::span<Reservation> parts, const std::string& token,
                                 WallTime now) override;
    void remove_reservation(std::int64_t id) override;
    void retire_ids(JobId id) override;
    void take_over() override;
    void abandon(JobId id, WallTime now) override;
    std::optional<JobId> delete_details(std::span<const JobId> ended) override;
    void forget(std::span<const JobId> ended) override;
    std::optional<WallTime> last_pruning() override;
    void set_last_pruning(WallTime time) override;

    // Returns the first time from `from` at which a job's environment is due to be erased.
    std::optional<WallTime> next_erasure(WallTime from);
    // Erases up to `most` environments that are due, and returns how many. A job keeps its
    // environment until its notification and its event log writer have run.
    std::int64_t erase_environments(WallTime now, std::int64_t most);
    void replace_environment(JobId id, const std::vector<std::string>& environment) override;
    // Erased bytes stay in the write-ahead log until `clear_log` succeeds after a commit.
    [[nodiscard]] bool log_holds_erased() const { return log_holds_erased_; }
    void clear_log();

    // With `durable`, this commit and all earlier ones are on the disk when the call returns.
    void commit(bool durable);
    void roll_back();
    // Throws unless there is room to write again.
    void probe();
    // The write-ahead log is truncated to this size whenever SQLite restarts it.
    void limit_log(Bytes size = 8 * mib);

private:
    struct JobUpdate;
    static constexpr JobId retired_ids = 0;  // Retired ids are stored in `outcomes` under this job.

    std::int64_t share_profile(ContextId context, const Request& request);
    // Returns a profile that differs from the given one only in its environment.
    std::int64_t profile_with(std::int64_t profile, const std::vector<std::string>& environment);
    void change_profile(JobId id, const Request& request);
    void drop_profile_if_unused(std::int64_t profile);
    void insert_event(const EventRecord& event, const std::optional<RangeSet>& positions);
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
    std::map<std::pair<ContextId, Request>, std::int64_t> profiles_;  // This is a cache.
    JobId last_job_ = 0;
    std::int64_t last_event_ = 0;
    bool shrunk_ = false;
    bool log_holds_erased_ = false;
    bool unsynced_ = true;  // An earlier broker may have died between its commit and its sync.
};

}  // namespace rmgr
