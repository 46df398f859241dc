#include "core/control/reports/job_listing.hpp"

#include <algorithm>
#include <ranges>

#include "core/control/reports/stall.hpp"
#include "core/messages/brief.hpp"

namespace rmgr::control {
namespace {

// This many bytes and one more job still fit in a frame, even when they are escaped or in base64.
constexpr std::size_t text_bytes_per_page = 256 * kib;
constexpr std::size_t bytes_per_dependency = 16;

std::size_t text_size_of(const JobRecord& job) {
    std::size_t bytes = job.cwd.size() + job.array.value_or("").size() +
                        job.rules.dependencies.size() * bytes_per_dependency;
    for (const auto* words : {&job.command, &job.values, &job.variables}) {
        for (const std::string& word : *words) bytes += word.size() + 1;
    }
    for (const AttemptRecord& attempt : job.attempts) {
        bytes += attempt.output.value_or("").size() + attempt.error.value_or("").size();
        for (const std::string& word : attempt.command) bytes += word.size() + 1;
    }
    return bytes;
}

bool matches(const Selector& select, JobState state) {
    return select.ended.value_or(has_ended(state)) == has_ended(state) &&
           (select.states.empty() || std::ranges::count(select.states, state) > 0);
}

std::vector<JobState> matching_states(const Selector& select, TaskCounts counts) {
    std::vector<JobState> states;
    for (const JobState state : every_state) {
        if (counts[state] > 0 && matches(select, state)) states.push_back(state);
    }
    return states;
}

// Returns the jobs that have attempts, if `select` can match no others, so that listing the running
// jobs does not read a long queue. A job can be paused before it starts.
std::optional<std::vector<JobId>> started_jobs(const Selector& select,
                                               const ClusterState& cluster) {
    const auto has_attempt = [&](JobState state) {
        return state == JobState::running ||
               (state == JobState::paused && cluster.job_counts().paused == 0);
    };
    if (!select.ids.empty() || select.states.empty() ||
        !std::ranges::all_of(select.states, has_attempt))
        return std::nullopt;
    std::vector<JobId> ids;
    for (const auto& [key, attempt] : cluster.attempts()) {
        if (ids.empty() || ids.back() != key.job) ids.push_back(key.job);
    }
    return ids;
}

// Returns false as soon as `visit` does.
bool for_each_while(const RangeSet& set, bool backwards, const auto& visit) {
    const auto ranges = set.ranges();
    for (std::size_t index = 0; index < ranges.size(); ++index) {
        const auto [first, last] = ranges[backwards ? ranges.size() - 1 - index : index];
        for (std::int64_t step = 0; step <= last - first; ++step) {
            if (!visit(backwards ? last - step : first + step)) return false;
        }
    }
    return true;
}

}  // namespace

class JobListing::PageWriter {
public:
    PageWriter(const message::List& request, const Permissions& permissions, const User& reader)
        : permissions_(&permissions),
          reader_(&reader),
          brief_(request.brief),
          room_(std::clamp<std::int64_t>(request.limit, 1, message::page_size)) {}

    // If there is no room, the next page starts with this job or task.
    bool has_room(JobId id, std::optional<TaskId> task = {}) {
        if (room_ > 0 && bytes_ + reply_.payload.size() <= text_bytes_per_page) return true;
        reply_.next = {id, task};
        return false;
    }
    void add(const JobRecord& job) {
        permissions_->may(*reader_, Permission::read_private, job.user) ? append(job)
                                                                        : append(redacted(job));
    }
    message::JobPage take() { return std::move(reply_); }

private:
    void append(const JobRecord& job) {
        --room_;
        if (brief_) {
            append_brief(reply_.payload, job);
            return;
        }
        bytes_ += text_size_of(job);
        reply_.jobs.push_back(job);
    }

    const Permissions* permissions_;
    const User* reader_;
    bool brief_;
    std::int64_t room_;
    std::size_t bytes_ = 0;
    message::JobPage reply_;
};

message::JobPage JobListing::list(const User& reader, const message::List& request) {
    idle_.reset();
    explainer_.emplace(state_->engine());
    awaited_sites_.clear();
    PageWriter writer{request, *permissions_, reader};
    const Page page{.from = request.from ? std::optional{request.from->job} : std::nullopt,
                    .newest_first = request.newest_first,
                    .by_task = request.tasks || !request.select.tasks.empty()};
    Selector select = request.select;
    if (auto started = started_jobs(select, state_->cluster())) {
        if (started->empty()) return writer.take();
        select.ids = std::move(*started);
    }
    JobRecord brief;
    state_->history().scan(select, page, [&](const JobHeader& header) {
        if (!writer.has_room(header.id)) return false;
        const Job* job =
            request.brief && header.untouched ? state_->cluster().find(header.id) : nullptr;
        if (job == nullptr) return add_job(writer, request, header.id);
        fill_untouched(brief, header, *job);
        writer.add(brief);
        return true;
    });
    return writer.take();
}

// Nearly all jobs of a long queue are untouched, and these need no further query.
void JobListing::fill_untouched(JobRecord& record, const JobHeader& header, const Job& job) {
    const Request& request = job.request_at(1);
    record.id = header.id;
    record.name = header.name;
    record.user = job.subqueue().owner.user;
    record.command = header.command;
    record.tasks = job.tasks.counts;
    record.state = record.tasks.state();
    record.set_wait_reason(explain(header.id, job));
    const bool grows = request.pins() && !idle_grants(request).empty();
    record.limits.cpus = grows ? idle_grants(request).front().cpus : request.cpus;
    record.limits.memory = request.memory;
    record.limits.time = request.time_limit;
}

// Returns false once the page is full.
bool JobListing::add_job(PageWriter& writer, const message::List& request, JobId id) {
    History& history = state_->history();
    const JobSummary job = history.summary(id);
    const auto named = history.positions_in(id, request.select.tasks);
    if (job.record.array && (named || request.tasks)) {
        return add_tasks(writer, request, job, named.value_or(RangeSet{1, job.record.tasks.total}));
    }
    if (!matches(request.select, job.record.state)) return true;
    JobRecord record = history.record(job);
    add_live_state(record, record.array ? std::nullopt : std::optional<Position>{1});
    writer.add(record);
    return true;
}

bool JobListing::add_tasks(PageWriter& writer, const message::List& request, const JobSummary& job,
                           const RangeSet& named) {
    const std::vector<JobState> states = matching_states(request.select, job.record.tasks);
    if (states.empty()) return true;
    const JobId id = job.record.id.value_or(0);
    const JobStatus& status = status_of(job.record);
    RangeSet positions;
    for (const JobState state : states) positions.add(status.in(state).shared_with(named));
    if (request.from && request.from->job == id && request.from->task) {
        const TaskId from = std::clamp<TaskId>(*request.from->task, 0, highest_task);
        positions = positions.shared_with(request.newest_first
                                              ? status.numbering.positions_of(0, from)
                                              : status.numbering.positions_of(from, highest_task));
    }
    const auto add = [&](Position position) {
        const TaskId task = status.numbering.number_at(position);
        if (!writer.has_room(id, task)) return false;
        JobRecord record =
            state_->history().task_record(job, task, position, status.state_at(position));
        add_live_state(record, position);
        writer.add(record);
        return true;
    };
    if (!request.started || positions.empty())
        return for_each_while(positions, request.newest_first, add);
    return state_->history().for_each_started(
        id, status.numbering.number_at(positions.front()), [&](TaskId task) {
            const Position position = status.numbering.position_of(task).value_or(0);
            return !positions.contains(position) || add(position);
        });
}

const JobStatus& JobListing::status_of(const JobRecord& array) {
    const JobId id = array.id.value_or(0);
    const auto key = array.ended_at ? std::optional{std::pair{id, *array.ended_at}} : std::nullopt;
    if (!key || key != status_key_) {
        status_ = state_->storage().status_of(id).value_or(JobStatus{});
        status_key_ = key;
    }
    return status_;
}

// Without a position, the record is that of an array as a whole.
void JobListing::add_live_state(JobRecord& record, std::optional<Position> position) {
    record.limits.grace = state_->cluster().policies().grace;
    const JobId id = record.id.value_or(0);
    const Job* job = has_ended(record.state) ? nullptr : state_->cluster().find(id);
    if (job == nullptr) return;
    if (position) {
        record.request = job->request_at(*position);
        if (job->backing_off().contains(*position)) record.retry_at = job->note_at(*position).due;
    }
    record.set_wait_reason(record.task ? explain_task(record, *job) : explain(id, *job));
    if (record.detail && record.request.gpus > 0 && gpus_->problem()) {
        *record.detail += "; " + gpus_->problem().value_or("");
    }
    if (!record.started_at) {
        set_allocation(record, idle_grants(record.request));
        return;
    }
    if (!position) return;
    const AttemptKey key{id, record.task.value_or(sole_task), record.attempt.value_or(0)};
    if (state_->cluster().attempts().contains(key)) {
        record.usage.run_time = state_->cluster().time_run(key);
        record.attempts.back().result.usage.run_time = record.usage.run_time;
    }
    set_allocation(record, record.allocation);
    for (Grant& grant : record.allocation) {
        for (const std::string& gpu : grant.gpus) {
            grant.gpu_idle = std::max(grant.gpu_idle, gpus_->idle_for(gpu));
        }
    }
}

std::optional<WaitReason> JobListing::explain_task(const JobRecord& task, const Job& job) {
    const AttemptKey key{task.id.value_or(0), task.task.value_or(0), task.attempt.value_or(0)};
    if (state_->cluster().attempts().contains(key)) {
        if (auto stall = stall_of(key, *state_, *nodes_))
            return WaitReason{Cause::unavailable, stall->text};
    }
    auto own = task_wait_reason(state_->cluster(), task);
    return own || task.state != JobState::pending ? own : explain(key.job, job);
}

std::optional<WaitReason> JobListing::explain(JobId id, const Job& job) {
    if (auto stall = stall_of(id, *state_, *nodes_))
        return WaitReason{Cause::unavailable, stall->text};
    if (!job.is_parked() || !state_->cluster().next_task(job)) return explainer_->brief(id);
    const auto [site, is_new] = awaited_sites_.try_emplace(job.queued_shape());
    if (is_new) site->second = pilots_->why_waiting(*job.queued_shape());
    const std::optional<Pilots::Waiting>& waiting = site->second;
    return waiting ? WaitReason{waiting->cause, waiting->text} : explainer_->brief(id);
}

const std::vector<Grant>& JobListing::idle_grants(const Request& request) {
    if (idle_ && idle_->first == request) return idle_->second;
    const Pool& pool = state_->cluster().pool();
    auto share = pool.place_when_idle(request, true);
    if (!share) share = pool.place_when_idle(request, false);
    std::vector<Grant> grants;
    if (share) grants.push_back(grant_of(*share, pool.nodes().at(share->node).spec.name));
    return idle_.emplace(request, std::move(grants)).second;
}

message::TaskSets JobListing::task_states(JobId id) {
    state_->history().owner_of(id);  // This throws if there is no such job.
    const JobStatus status = state_->storage().status_of(id).value();
    message::TaskSets sets;
    for (const JobState state : every_state) sets.positions.push_back(status.in(state));
    return sets;
}

JobRecord JobListing::preview(const Submission& submission, bool held) {
    idle_.reset();
    JobRecord record = new_record(submission);
    record.state = held ? JobState::held : JobState::pending;
    record.tasks.total = record.tasks[record.state] = submission.spec.numbering().size();
    record.limits.grace = state_->cluster().policies().grace;
    set_allocation(record, idle_grants(record.request));
    return record;
}

}  // namespace rmgr::control
