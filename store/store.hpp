// The broker's writes. They gather in one transaction until `commit`; after an error of kind
// `storage`, call `roll_back` and `load` again.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/ledger.hpp"
#include "store/database.hpp"

namespace rmgr {

// What is fixed when a job is submitted.
struct Submission {
    std::optional<std::string> token;
    UserId uid = 0;
    std::string user;
    std::optional<JobId> submitted_by;
    WallTime submitted_at;
    std::optional<Attachment> attachment;
    JobSpec spec;

    bool operator==(const Submission&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("token", self.token);
        visit("uid", self.uid);
        visit("user", self.user);
        visit("submitted_by", self.submitted_by);
        visit("submitted_at", self.submitted_at);
        visit("attachment", self.attachment);
        visit("spec", self.spec);
    }
};

struct StoredJob {
    Submission submission;
    Context context;
};

struct Snapshot {
    Ledger ledger;
    std::vector<JobId> attached;  // unfinished jobs of `run`
    std::vector<JobId> unreadable;
};

class Store {
public:
    // Creates the database if there is none. Refuses a newer or a damaged one, leaving it as it is.
    explicit Store(const std::string& path);

    [[nodiscard]] Database& database() { return database_; }

    Snapshot load();
    StoredJob job(JobId id);
    std::optional<JobId> job_with_token(const std::string& token);
    std::optional<std::string> epoch_of(NodeId node);

    // The job's `submitted` transition must be recorded in the same transaction.
    JobId add_job(const Submission& submission, const Context& context);
    void record(const Transition& transition, WallTime now);
    void save_node(NodeId id, const Node& node, const std::string& epoch);
    // Makes sure that no id up to `id` is given out.
    void retire_ids(JobId id);
    // Ends a job whose record cannot be read, so that the rest can go on.
    void abandon(JobId id, WallTime now);
    void forget(std::span<const JobId> ended);

    // With `durable`, this and all earlier commits are on the disk when it returns.
    void commit(bool durable);
    void roll_back();
    // Throws unless there is room to write again.
    void probe();

private:
    void begin();
    std::int64_t share_context(const Context& context);
    void record_attempt(const Transition& transition, const AttemptKey& key, WallTime now);
    void load_attempts(JobId id, Ledger& ledger);
    void load_counters();
    void save_counters();

    Database database_;
    JobId last_job_ = 0;
    std::int64_t last_event_ = 0;
    bool unsynced_ = true;  // an earlier broker may have died between its commit and its sync
};

}  // namespace rmgr
