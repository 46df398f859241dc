// Which waiting attempts may lend CPUs to which jobs, and where a job would fit on those CPUs. A
// lender keeps its booking against all other jobs, and it lends neither memory nor GPUs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "core/state/cluster_state.hpp"

namespace rmgr {

using AttemptKeys = std::vector<AttemptKey>;

// The unfinished jobs among `awaited`, and those that they depend on. Of a long list it gives the
// first ones.
std::set<JobId> needed_jobs(const ClusterState& cluster, const RangeSet& awaited);
// Whether the request would fit if only `holders` ran, with or without their CPUs.
bool fits_beside(const ClusterState& cluster, std::span<const AttemptKey> holders,
                 const Demand& demand, bool with_cpus);

// It describes the ledger at the start of a pass, but counts the loans made since.
class Lenders {
public:
    // Who lends, from the first choice to the last. An attempt is blocked if a job that it waits
    // for is in line, and none runs.
    enum class Circle : std::uint8_t {
        own,      // the attempts that wait for the job, directly or through others
        blocked,  // also the blocked attempts of the same user
        all,      // every waiting attempt, once only that can end a deadlock
    };

    explicit Lenders(const ClusterState& cluster);

    // The awaited jobs that are in line or wait to resume.
    [[nodiscard]] const std::set<JobId>& borrowers() const { return borrowers_; }
    [[nodiscard]] bool is_awaited(JobId id) const { return own_.contains(id); }
    [[nodiscard]] AttemptKeys of(JobId id, Circle circle) const;
    [[nodiscard]] bool fill(NodeId node) const;  // nothing else runs there
    // A lender's CPUs and its place among the running jobs do not count against a borrower.
    [[nodiscard]] bool is_capped(const Demand& demand) const;

    [[nodiscard]] std::int64_t cpus_of(const AttemptKeys& lenders, NodeId node,
                                       const RangeSet* pinned = nullptr) const;
    [[nodiscard]] std::optional<Share> place(NodeId id, const AttemptKeys& lenders,
                                             const Demand& demand) const;
    [[nodiscard]] bool can_resume(const AttemptKey& key, const AttemptKeys& lenders) const;

private:
    void add(const AttemptKey& lender);
    [[nodiscard]] Node without(const AttemptKeys& lenders, NodeId id) const;

    const ClusterState* cluster_;
    std::map<JobId, AttemptKeys> own_;
    std::set<JobId> borrowers_;
    AttemptKeys all_;
    std::set<AttemptKey> blocked_;
};

}  // namespace rmgr
