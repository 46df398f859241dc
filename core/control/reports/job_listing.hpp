// Pages of jobs and tasks: what is stored of them, with what only the running broker knows.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/control/access/permissions.hpp"
#include "core/control/context/state.hpp"
#include "core/control/nodes/gpu_usage.hpp"
#include "core/control/nodes/node_registry.hpp"
#include "core/control/pilots/pilots.hpp"
#include "core/job/record.hpp"
#include "core/messages/jobs.hpp"
#include "core/why/explainer.hpp"

namespace rmgr::control {

class JobListing {
public:
    JobListing(State& state, const NodeRegistry& nodes, const GpuUsage& gpus, const Pilots& pilots,
               const Permissions& permissions)
        : state_(&state),
          nodes_(&nodes),
          gpus_(&gpus),
          pilots_(&pilots),
          permissions_(&permissions) {}

    message::JobPage list(const User& reader, const message::List& request);
    message::Explained why(const User& asker, JobId id);
    message::TaskSets task_states(JobId id);
    // Returns the record that a dry run shows.
    JobRecord preview(const Submission& submission, bool held);

private:
    class PageWriter;

    bool add_job(PageWriter& writer, const message::List& request, JobId id);
    bool add_tasks(PageWriter& writer, const message::List& request, const JobSummary& job,
                   const RangeSet& named);
    void fill_untouched(JobRecord& record, const JobHeader& header, const Job& job);
    void add_live_state(JobRecord& record, std::optional<Position> position);
    [[nodiscard]] std::optional<WaitReason> explain_task(const JobRecord& task, const Job& job);
    std::optional<WaitReason> explain(JobId id, const Job& job);
    const JobStatus& status_of(const JobRecord& array);
    const std::vector<Grant>& idle_grants(const Request& request);

    State* state_;
    const NodeRegistry* nodes_;
    const GpuUsage* gpus_;
    const Pilots* pilots_;
    const Permissions* permissions_;
    std::optional<Explainer> explainer_;  // This is kept for one page.
    // This is kept for one page.
    std::map<const Shape*, std::optional<Pilots::Waiting>> awaited_sites_;
    // This is kept for one page, because neighbours in a listing tend to make the same request.
    std::optional<std::pair<Request, std::vector<Grant>>> idle_;
    // The status of an ended array is kept from page to page, because reading it takes longer the
    // more tasks have failed.
    std::optional<std::pair<JobId, WallTime>> status_key_;
    JobStatus status_;
};

}  // namespace rmgr::control
