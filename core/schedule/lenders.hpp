// Decides which waiting attempts may lend CPUs to which jobs, and where a job would fit on those
// CPUs. A lender keeps its booking against all other jobs, and lends neither memory nor GPUs.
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

// Returns the unfinished jobs in `awaited` and those that they depend on. A long list is cut short.
std::set<JobId> needed_jobs(const ClusterState& cluster, const RangeSet& awaited);
// Returns true if the demand would fit while only `holders` run, with or without their CPUs.
bool fits_beside(const ClusterState& cluster, std::span<const AttemptKey> holders,
                 const Demand& demand, bool with_cpus);

// Describes the cluster at the start of a pass, but also counts the loans made since.
class Lenders {
public:
    // The tiers of lenders are tried in this order. An attempt is blocked if a job that it waits
    // for is queued, and none is running.
    enum class Tier : std::uint8_t {
        own,      // These attempts wait for the job, directly or through others.
        blocked,  // This adds the blocked attempts of the same user.
        all,      // This adds every waiting attempt, but only to end a deadlock.
    };

    explicit Lenders(const ClusterState& cluster);

    // Returns the awaited jobs that are queued or wait to resume.
    [[nodiscard]] const std::set<JobId>& borrowers() const { return borrowers_; }
    [[nodiscard]] bool is_awaited(JobId id) const { return own_.contains(id); }
    [[nodiscard]] AttemptKeys of(JobId id, Tier tier) const;
    [[nodiscard]] bool are_alone_on(NodeId node) const;
    // When caps are checked for a borrower, the lenders' CPUs and running tasks are not counted.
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
