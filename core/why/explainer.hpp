// Explains why jobs wait, and until when. It scans the pending queue like a pass, but changes
// nothing. explainer.cpp finds causes and estimates, and remedies.cpp finds what would start a job
// now.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/engine/engine.hpp"
#include "core/job/record.hpp"
#include "core/why/explanation.hpp"

namespace rmgr {

// Says why one task of an array is not running, if its reason differs from that of the whole job.
std::optional<WaitReason> task_wait_reason(const ClusterState& cluster, const JobRecord& task);

// An explainer caches its findings, so it is valid only until the engine next changes.
class Explainer {
public:
    explicit Explainer(const Engine& engine) : engine_(&engine), cluster_(&engine.cluster()) {}

    // Says what an unfinished job waits for, cheaply enough for a long listing.
    std::optional<WaitReason> brief(JobId id);
    Explanation explain(JobId id);

private:
    struct Finding {
        Cause cause = Cause::resources;
        std::string text;
        std::optional<JobId> behind;
        std::optional<Cap> cap;
    };
    struct Forecast {
        std::int64_t place = 0;
        std::optional<Duration> start;
    };

    std::optional<Finding> find(JobId id, const Job& job);
    [[nodiscard]] std::optional<Finding> why_not_queued(JobId id, const Job& job) const;
    [[nodiscard]] Finding parked(const Shape& shape) const;
    [[nodiscard]] Finding classify(const Shape& shape,
                                   const std::optional<Restriction>& restriction,
                                   Planner& planner) const;
    void dry_run();
    void forecast(std::int64_t tasks, std::optional<JobId> until);
    [[nodiscard]] std::vector<std::pair<NodeId, const Occupancy*>> occupancies_in_the_way(
        const Shape& shape, const Finding& finding) const;
    [[nodiscard]] std::vector<Blocker> blockers_of(const Job& job, const Finding& finding) const;
    [[nodiscard]] std::vector<Remedy> remedies_for(JobId id, const Finding& finding) const;

    const Engine* engine_;
    const ClusterState* cluster_;
    std::optional<std::unordered_map<const Shape*, Finding>> findings_;
    std::optional<Planner> planner_;       // It is in the state in which `dry_run` left it.
    std::vector<PromisedStart> promises_;  // A real pass skips promises if no job could backfill.
    std::optional<std::unordered_map<JobId, Forecast>> forecasts_;
};

}  // namespace rmgr
