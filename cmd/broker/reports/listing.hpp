// Pages of jobs and tasks: what is stored of them, with what only the running broker knows.
#pragma once

#include <optional>
#include <string>

#include "cmd/broker/books/books.hpp"
#include "cmd/broker/clients/permissions.hpp"
#include "cmd/broker/nodes/gpu_watch.hpp"
#include "cmd/broker/nodes/roster.hpp"
#include "cmd/broker/pilots/pilots.hpp"
#include "core/job/record.hpp"
#include "core/messages/jobs.hpp"
#include "core/why/explainer.hpp"

namespace rmgr {

class Listing {
public:
    struct Reply {
        message::JobPage page;
        std::string payload;
    };

    Listing(Books& books, const Roster& roster, const GpuWatch& gpus, const Pilots& pilots,
            const Permissions& permissions)
        : books_(&books),
          roster_(&roster),
          gpus_(&gpus),
          pilots_(&pilots),
          permissions_(&permissions) {}

    Reply list(const Person& reader, const message::List& request);
    // For a dry run.
    JobRecord preview(const Submission& submission, bool held);

private:
    class PageWriter;

    bool add_job(PageWriter& writer, const message::List& request, JobId id);
    bool add_tasks(PageWriter& writer, const message::List& request, const JobSummary& job,
                   const RangeSet& named);
    void fill_untouched(JobRecord& record, const JobHeader& heading, const Job& job);
    void add_live(JobRecord& record, std::optional<Position> position);
    [[nodiscard]] std::optional<WaitReason> explain_task(const JobRecord& task, const Job& job);
    std::optional<WaitReason> explain(JobId id, const Job& job);
    const JobStatus& standing_of(const JobRecord& array);
    const std::vector<Grant>& idle_grants(const Request& request);

    Books* books_;
    const Roster* roster_;
    const GpuWatch* gpus_;
    const Pilots* pilots_;
    const Permissions* permissions_;
    std::optional<Explainer> explainer_;                                    // for one page
    std::map<const Shape*, std::optional<Pilots::Waiting>> awaited_sites_;  // likewise
    // Neighbours in a listing tend to ask for the same. It is kept for one page.
    std::optional<std::pair<Request, std::vector<Grant>>> idle_;
    // That of an array that has ended is kept from page to page, because it grows with its
    // failures.
    std::optional<std::pair<JobId, WallTime>> standing_key_;
    JobStatus standing_;
};

}  // namespace rmgr
