#include "cmd/compat/common/entries.hpp"

#include <algorithm>

#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/client/records.hpp"
#include "cmd/client/waiting.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "core/messages/dialects.hpp"

namespace rmgr::compat {
namespace {

using Visit = std::function<void(const Entry&)>;

bool wants(const Selector& select, JobState state) {
    return select.ended.value_or(has_ended(state)) == has_ended(state) &&
           (select.states.empty() || std::ranges::count(select.states, state) > 0);
}

// Returns the positions of the job's tasks that the selector names.
RangeSet named_in(const Selector& select, const JobRecord& job) {
    const Numbering numbering = Numbering::parse(job.array.value());
    RangeSet named;
    for (const TaskRange& range : select.tasks) {
        if (range.job == job.id) named.add(numbering.positions_of(range.first, range.last));
    }
    return named.empty() ? numbering.all() : named;
}

void visit_waiting(Client& client, const Selector& select, const Visit& visit) {
    Selector unfinished = select;
    unfinished.ended = false;
    unfinished.states.clear();
    unfinished.tasks.clear();
    for (JobRecord& job : list_jobs(client, unfinished)) {
        if (job.tasks.pending + job.tasks.held == 0) continue;
        if (!job.array) {
            if (wants(select, job.state)) visit({std::move(job)});
            continue;
        }
        const auto sets = client.call(message::TaskStates{job.id.value()}).positions;
        for (const JobState state : {JobState::pending, JobState::held}) {
            Entry entry{
                job, sets.at(static_cast<std::size_t>(state)).shared_with(named_in(select, job))};
            entry.job.state = state;
            entry.job.started_at.reset();
            entry.job.nodes.clear();
            entry.job.usage = {};
            if (!entry.waiting.empty() && wants(select, state)) visit(entry);
        }
    }
}

}  // namespace

std::optional<std::string> Entry::tag(std::string_view name) const {
    const auto value = find_variable(job.tags, name);
    return value ? std::optional{std::string{*value}} : std::nullopt;
}

Duration Entry::run_time() const {
    return is_running() || has_ended(job.state) ? cli::time_run(job).value_or(Duration{})
                                                : Duration{};
}

std::vector<Entry::Run> Entry::waiting_numbers() const {
    const Numbering numbering = Numbering::parse(job.array.value());
    std::vector<Run> runs;
    // Each part of the numbering's text is one run.
    const std::string text = numbering.text();
    for (const std::string_view part : split(text, ',')) {
        const Numbering own = Numbering::parse(part);
        const std::int64_t step = own.size() > 1 ? own.number_at(2) - own.number_at(1) : 1;
        const RangeSet shared = waiting.shared_with(
            numbering.positions_of(own.number_at(1), own.number_at(own.size())));
        for (const auto& range : shared.ranges())
            runs.push_back(
                {numbering.number_at(range.first), numbering.number_at(range.last), step});
    }
    return runs;
}

void for_each_entry(Client& client, const Selector& select, Tasks tasks, const Visit& visit) {
    message::List request{.select = select, .tasks = true};
    if (tasks == Tasks::waiting_together) {
        if (wants(select, JobState::pending) || wants(select, JobState::held))
            visit_waiting(client, select, visit);
        request.select.states.clear();
        for (auto state = static_cast<std::size_t>(JobState::running);
             state < names(JobState{}).size(); ++state) {
            if (wants(select, static_cast<JobState>(state)))
                request.select.states.push_back(static_cast<JobState>(state));
        }
        if (request.select.states.empty()) return;
    }
    for_each_record(client, request, {}, [&](JobRecord& job) { visit({std::move(job)}); });
}

std::vector<JobRecord> list_jobs(Client& client, const Selector& select) {
    std::vector<JobRecord> jobs;
    for_each_record(client, {.select = select}, {},
                    [&](JobRecord& job) { jobs.push_back(std::move(job)); });
    return jobs;
}

TaskCounts unfinished_tasks(Client& client) {
    TaskCounts counts;
    for_each_record(client, {.select = {.ended = false}}, {}, [&](JobRecord& job) {
        for (const JobState state :
             {JobState::pending, JobState::running, JobState::held, JobState::paused}) {
            counts[state] += job.tasks[state];
            counts.total += job.tasks[state];
        }
    });
    return counts;
}

std::optional<JobRecord> job_up_to(Client& client, JobId id) {
    message::JobPage page = client.call(
        message::List{.newest_first = true, .from = message::PageCursor{id}, .limit = 1});
    return page.jobs.empty() ? std::nullopt : std::optional{std::move(page.jobs.front())};
}

std::optional<JobRecord> find_job(Client& client, JobId id) {
    auto job = job_up_to(client, id);
    return job && job->id == id ? job : std::nullopt;
}

void await_end(Client& client, JobId id, const Visit& visit) {
    for (bool over = false; !over;) {
        const Ref ref = send_wait(client, {RangeSet{id}});
        for (std::optional<Frame> news; !over && (news = client.await(ref));)
            over = news->as<message::WaitUpdate>().remaining == 0;
        if (!over) client.reconnect();
    }
    for_each_entry(client, {.ids = {id}}, Tasks::each, visit);
}

}  // namespace rmgr::compat
