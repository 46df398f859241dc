#include "cmd/api/operations/job_queries.hpp"

#include <fmt/core.h>

#include <memory>
#include <utility>

#include "cmd/api/options/job_ids.hpp"
#include "core/job/efficiency.hpp"

namespace rmgr {

bool has_live_usage(const JobRecord& job) {
    return !job.redacted && !job.is_whole_array() &&
           (job.state == JobState::running || job.state == JobState::paused);
}

namespace op {
namespace {

message::Inspect inspection_of(const JobRecord& job) {
    return {job.id.value_or(0), job.task};
}

JobRecord& only_job(List::Result& page) {
    if (page.jobs.empty()) throw Error{ErrorKind::not_found, "there is no such task any more"};
    return page.jobs.front();
}

// The scheduler explains an array's next task, but another task may have a cause of its own.
void narrow_to_task(Explanation& answer, const JobRecord& task) {
    const auto own_cause = [&](Cause cause, const char* detail, const char* verb) {
        answer = {answer.id, task.state, cause, task.detail.value_or(detail)};
        if (verb != nullptr)
            answer.remedies = {{fmt::format("rmgr {} {}", verb, id_text(answer.id, task.task)),
                                "it goes on in its turn"}};
    };
    if (task.state == JobState::held) own_cause(Cause::held, "is held", "release");
    if (task.state == JobState::paused) own_cause(Cause::paused, "is paused", "resume");
    if (task.retry_at) {
        own_cause(Cause::retry, "", nullptr);
        answer.estimated_start = task.retry_at;
    }
    answer.state = task.state;
    answer.task = task.task;
}

void complete_explanation(Requester& broker, const JobRecord& job, Explanation answer,
                          const Then<Explanation>& done) {
    if (job.task) narrow_to_task(answer, job);
    if (!has_live_usage(job) || job.state != JobState::running) {
        done(answer);
        return;
    }
    broker.request(inspection_of(job), [answer, done](const message::Inspection& reply) mutable {
        if (reply.progress && reply.progress->note)
            answer.detail = "holds its place: " + *reply.progress->note;
        done(answer);
    });
}

}  // namespace

void run(Requester& broker, AddLiveUsage operation, const Then<JobRecord>& done) {
    if (!has_live_usage(operation.job)) {
        done(operation.job);
        return;
    }
    const message::Inspect request = inspection_of(operation.job);
    broker.request(
        request, [job = std::move(operation.job), done](const message::Inspection& reply) mutable {
            if (const auto& progress = reply.progress) {
                job.usage = progress->usage;
                job.efficiency = efficiency_of(job);
                if (progress->note) job.detail = progress->note;
            }
            done(job);
        });
}

void run(Requester& broker, Explain operation, const Then<Explanation>& done) {
    JobRecord& job = operation.job;
    const JobId id = job.id.value_or(0);
    if (has_ended(job.state) || (job.task && job.state != JobState::pending)) {
        complete_explanation(broker, job, {id, job.state, {}, job.detail}, done);
        return;
    }
    broker.block_later_operations();
    broker.request(message::Why{id},
                   [&broker, job = std::move(job), done](message::Explained& reply) {
                       complete_explanation(broker, job, std::move(reply.explanation), done);
                   });
}

// The executors are all asked at once, because each may take a second to answer.
void run(Requester& broker, List operation, const Then<List::Result>& done) {
    struct PartialPage {
        List::Result page;
        std::size_t outstanding = 0;
    };
    broker.request(
        std::move(operation.page), [&broker, live = operation.live, done](message::JobPage& reply) {
            const auto state = std::make_shared<PartialPage>(PartialPage{{std::move(reply.jobs)}});
            if (reply.next) state->page.next = id_text(reply.next->job, reply.next->task);
            for (JobRecord& job : state->page.jobs) {
                if (!live || !has_live_usage(job)) continue;
                ++state->outstanding;
                run(broker, AddLiveUsage{job}, [state, &job, done](JobRecord& updated) {
                    job = std::move(updated);
                    if (--state->outstanding == 0) done(state->page);
                });
            }
            if (state->outstanding == 0) done(state->page);
        });
}

void run(Requester& broker, Show operation, const Then<JobRecord>& done) {
    run(broker, List{{.select = std::move(operation.one)}, true},
        [done](List::Result& page) { done(only_job(page)); });
}

void run(Requester& broker, Why operation, const Then<Explanation>& done) {
    run(broker, List{{.select = std::move(operation.one)}}, [&broker, done](List::Result& page) {
        run(broker, Explain{std::move(only_job(page))}, done);
    });
}

}  // namespace op
}  // namespace rmgr
