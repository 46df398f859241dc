// What has really happened: the jobs that users were told about, and the processes that have run.
// The control plane never sees this, and its records are checked against it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "core/messages/operations.hpp"
#include "core/messages/worker_protocol.hpp"
#include "core/state/event.hpp"

namespace rmgr::sim {

struct World;
class FakeProcess;
class FakeWorker;

class Ledger {
public:
    explicit Ledger(World& world) : world_(&world) {}

    // Each of these also checks that what it notes was allowed to happen.
    void note_success(const std::string& user, const message::Request& request,
                      const message::Reply& reply);
    void note_start(const FakeWorker& worker, const FakeProcess& process);
    void note_result(NodeId node, const ResultReport& report);
    void note_hello(NodeId node, const WorkerHello& hello);
    // Goes through the transitions that were committed since the last call.
    void note_commits();
    void note_step(bool is_prompted);

    void check_acknowledged_jobs() const;

    [[nodiscard]] JobId last_job() const { return owners_.empty() ? 0 : owners_.rbegin()->first; }
    [[nodiscard]] std::vector<JobId> unfinished_jobs() const;
    // The attempt has ended in the broker's records, without a report from its node.
    [[nodiscard]] bool was_given_up(const AttemptKey& key) const { return given_up_.contains(key); }
    [[nodiscard]] bool was_rejected(const AttemptKey& key) const { return rejected_.contains(key); }
    [[nodiscard]] bool was_retried(JobId job) const { return retried_.contains(job); }
    [[nodiscard]] const std::set<AttemptKey>& started() const { return started_; }

private:
    void acknowledge(const std::string& user, const std::string& token, JobId id);
    void check_single_run(const AttemptKey& key) const;
    void check_result(const Event& event) const;

    World* world_;
    std::map<JobId, std::string> owners_;
    std::map<std::string, JobId> ids_by_token_;
    std::set<JobId> ended_;
    std::set<JobId> retried_;

    std::set<AttemptKey> started_;
    std::set<std::tuple<AttemptKey, std::string, std::int64_t>> starts_on_machines_;
    std::map<std::pair<AttemptKey, NodeId>, Result> results_;
    std::map<AttemptKey, Allocation> allocations_;
    std::set<AttemptKey> may_be_lost_;
    std::set<AttemptKey> given_up_;
    std::set<AttemptKey> rejected_;

    std::size_t next_transition_ = 0;
    Duration last_step_{};
    std::int64_t unprompted_steps_ = 0;
};

}  // namespace rmgr::sim
