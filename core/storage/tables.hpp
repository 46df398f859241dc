// The small tables that are stored beside the jobs. Writes belong to the open transaction.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/interface.hpp"
#include "core/job/attempt.hpp"
#include "core/job/job.hpp"
#include "core/messages/tokens.hpp"
#include "core/sites/pilot.hpp"

namespace rmgr {

// This holds the values of --each and --table, in chunks under the token of their job.
class RowTable : public Interface {
public:
    // `values` holds each value of each row, followed by a NUL.
    virtual void add(const std::string& token, std::int64_t first, std::int64_t count,
                     std::string_view values) = 0;
    // Tells whether rows 1 to `count` have arrived, each with `width` values.
    virtual bool complete(const std::string& token, std::int64_t count, std::size_t width) = 0;
    // Rows are unclaimed until the job with their token has been submitted.
    virtual std::vector<std::string> unclaimed() = 0;
    virtual void drop_unclaimed(const std::string& token) = 0;
    // Returns the values of one task's placeholders: its row, then its point of the grid.
    virtual std::vector<std::string> values_of(const JobSpec& spec,
                                               const std::optional<std::string>& token,
                                               Position position) = 0;
};

using ScriptId = std::int64_t;

// These tasks were retried while others of their array still waited, and so have another script.
struct TaskScript {
    RangeSet positions;
    std::optional<ScriptId> script;  // If this is not set, the tasks read the script's file.

    static void fields(auto& self, auto& visit) {
        visit("positions", self.positions);
        visit("script", self.script);
    }
};

// This holds the texts of jobs' scripts. Equal texts are stored once, for as long as any job uses
// them.
class ScriptTable : public Interface {
public:
    virtual ScriptId share(const std::string& text) = 0;
    virtual std::string text(ScriptId id) = 0;
    // Gives this script to every task of the job.
    virtual void assign(JobId job, std::optional<ScriptId> script) = 0;
    virtual void assign(JobId job, const TaskScript& tasks) = 0;
    // The latest assignment comes first.
    virtual std::vector<TaskScript> of_tasks(JobId job) = 0;
    // Tells whether one of the next jobs was submitted with another text of the same file.
    virtual bool was_resubmitted(JobId job) = 0;
};

// A run of a job's --notify command that is due, or a range of events for its event log.
struct Notification {
    std::int64_t id = 0;  // It is never reused.
    JobId job = 0;
    TaskCounts counts;  // These are from the job's end, because a `retry` may have changed them.
    std::optional<std::int64_t> first_event;  // It is set only for an event log writer.
    std::optional<std::int64_t> last_event;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("job", self.job);
        TaskCounts::fields(self.counts, visit);
        visit("first_event", self.first_event);
        visit("last_event", self.last_event);
    }
};

class NotificationTable : public Interface {
public:
    // Returns at most `most` of each user, so that nobody waits for the commands of another.
    virtual std::vector<Notification> oldest(std::int64_t most) = 0;
    // Returns nothing if the notification was already removed.
    virtual std::optional<Notification> remove(std::int64_t id) = 0;
    virtual std::optional<JobId> job_of(std::int64_t id) = 0;
    // Returns the jobs that have a notification, and so must not be pruned yet.
    virtual RangeSet jobs() = 0;
};

// A process of the files' owner still has to remove these files.
struct Removal {
    std::int64_t id = 0;  // An id is never used again.
    std::string user;
    std::vector<std::string> paths;
};

class RemovalTable : public Interface {
public:
    virtual void add(NodeId node, const std::string& user,
                     const std::vector<std::string>& paths) = 0;
    // Returns the nodes that may have removals.
    virtual std::set<NodeId> nodes() = 0;
    virtual std::vector<Removal> oldest(NodeId node, std::int64_t most) = 0;
    virtual std::optional<NodeId> node_of(std::int64_t id) = 0;
    virtual void remove(std::int64_t id) = 0;
};

// A member is a machine that has joined the pool.
struct Member {
    NodeId node = 0;
    std::int64_t token = 0;
    std::string digest;  // This is the digest of the secret with which the node reconnects.
    std::string facts;

    static void fields(auto& self, auto& visit) {
        visit("node", self.node);
        visit("token", self.token);
        visit("digest", self.digest);
        visit("facts", self.facts);
    }
};

// This holds the pool's key, its join tokens, and the machines that have joined with them.
class MemberTable : public Interface {
public:
    virtual std::optional<std::string> pool_key() = 0;
    virtual void set_pool_key(const std::string& key) = 0;
    // This is the port that the kernel chose last time, which workers will connect to again.
    virtual std::optional<std::string> last_port() = 0;
    virtual void set_last_port(const std::string& port) = 0;

    virtual std::int64_t add_token(Token token, const std::string& digest) = 0;
    // The tokens of pilots are left out.
    virtual std::vector<Token> tokens() = 0;
    virtual std::optional<Token> token(std::int64_t id) = 0;
    virtual std::optional<Token> token_with(const std::string& digest) = 0;
    virtual std::int64_t token_count_of(const std::string& creator) = 0;
    virtual void revoke(std::int64_t id, WallTime now) = 0;
    virtual void remove_token(std::int64_t id) = 0;

    virtual std::vector<Member> all() = 0;
    virtual std::optional<Member> named(const std::string& name) = 0;
    virtual NodeId add_node(const std::string& name) = 0;
    virtual void save(const Member& member) = 0;
    virtual void save_facts(NodeId node, const std::string& facts) = 0;
    // The node's reservations and removals are deleted too.
    virtual void remove(NodeId node) = 0;
};

// This holds pilots, the health of their sites, and the brokers that use this instance as a site.
class PilotTable : public Interface {
public:
    virtual std::int64_t next_id() = 0;
    // Of the pilots that have ended, only a user's latest at each site are kept.
    virtual void save(const Pilot& pilot) = 0;
    virtual std::vector<Pilot> all() = 0;
    virtual std::vector<Pilot> live() = 0;
    virtual std::optional<Pilot> with_token(std::int64_t token) = 0;

    virtual void save(const SiteHealth& health) = 0;
    virtual std::vector<SiteHealth> sites() = 0;

    // Only a user's latest borrowers are kept, and none that has been silent for a week.
    virtual void save(const Borrower& borrower) = 0;
    virtual std::vector<Borrower> borrowers(WallTime now) = 0;
};

}  // namespace rmgr
