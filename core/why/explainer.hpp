// Why jobs wait, and until when. It goes through the line as a pass would, but changes nothing.
// outlook.cpp finds causes and estimates; remedies.cpp tries out what would start a job now.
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

// Why one task of an array is not running, if its reason is not that of the job as a whole.
std::optional<WaitReason> task_wait_reason(const ClusterState& cluster, const JobRecord& task);

// It is good until the engine next changes.
class Explainer {
public:
    explicit Explainer(const Engine& engine) : engine_(&engine), cluster_(&engine.cluster()) {}

    // For a listing: what an unfinished job waits for, if anything.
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
    [[nodiscard]] std::optional<Finding> out_of_line(JobId id, const Job& job) const;
    [[nodiscard]] Finding parked(const Shape& shape) const;
    [[nodiscard]] Finding judge(const Shape& shape, const std::optional<Restriction>& restriction,
                                Planner& planner) const;
    void survey();
    void forecast(std::int64_t tasks, std::optional<JobId> until);
    [[nodiscard]] std::vector<std::pair<NodeId, const Occupancy*>> stays_in_the_way(
        const Shape& shape, const Finding& finding) const;
    [[nodiscard]] std::vector<Blocker> blockers_of(const Job& job, const Finding& finding) const;
    [[nodiscard]] std::vector<Remedy> remedies_for(JobId id, const Finding& finding) const;

    const Engine* engine_;
    const ClusterState* cluster_;
    std::optional<std::unordered_map<const Shape*, Finding>> findings_;
    std::optional<Planner> planner_;       // as the survey has left it
    std::vector<PromisedStart> promises_;  // a real pass makes them only if some job could pass
    std::optional<std::unordered_map<JobId, Forecast>> forecasts_;
};

}  // namespace rmgr
