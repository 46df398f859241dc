// The unfinished jobs and what they have booked. `apply` is the one place where either changes.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/event.hpp"

namespace rmgr {

class Ledger {
public:
    Transition apply(Event event);

    // For loading what earlier events left. A job comes before its attempts.
    void restore(JobId id, Job job);
    void restore(const AttemptKey& key, const Attempt& attempt);

    void describe_node(NodeId id, std::string name, const Amounts& capacity);
    void set_online(NodeId id, bool online) { pool_.set_online(id, online); }

    [[nodiscard]] const Pool& pool() const { return pool_; }
    [[nodiscard]] const std::unordered_map<JobId, Job>& jobs() const { return jobs_; }
    [[nodiscard]] const Job* find(JobId id) const;
    [[nodiscard]] const std::map<AttemptKey, Attempt>& attempts() const { return attempts_; }
    [[nodiscard]] std::vector<AttemptKey> attempts_of(JobId id) const;
    // Jobs with pending tasks, oldest first, without those that no node could ever run.
    [[nodiscard]] const std::set<JobId>& line() const { return line_; }
    [[nodiscard]] const std::set<AttemptKey>& resuming() const { return resuming_; }
    // The number of unfinished jobs in each state.
    [[nodiscard]] const TaskCounts& job_counts() const { return job_counts_; }

private:
    static void apply_to_waiting(const Event& event, Tasks& tasks);
    void apply_to_attempt(const Event& event, const AttemptKey& key, Tasks& tasks);
    void update_line(JobId id, const Job& job);

    Pool pool_;
    std::unordered_map<JobId, Job> jobs_;
    std::map<AttemptKey, Attempt> attempts_;
    std::set<JobId> line_;
    std::set<AttemptKey> resuming_;
    TaskCounts job_counts_;
};

}  // namespace rmgr
