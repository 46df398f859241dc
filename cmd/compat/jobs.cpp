#include "cmd/compat/jobs.hpp"

#include <algorithm>
#include <map>

#include <fnmatch.h>
#include "cmd/cli/commands/change.hpp"
#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/wire/dialect_messages.hpp"
#include "core/environment.hpp"
#include "core/text.hpp"

namespace rmgr::compat {
namespace {

using Visit = std::function<void(const Entry&)>;

void list(Client& client, const message::List& request,
          const std::function<void(JobRecord&)>& visit) {
    cli::for_each_page(client, request, {},
                       [&](std::vector<JobRecord>& page) { std::ranges::for_each(page, visit); });
}

bool wants(const Selector& select, JobState state) {
    return select.ended.value_or(has_ended(state)) == has_ended(state) &&
           (select.states.empty() || std::ranges::count(select.states, state) > 0);
}

// Of the job, by position.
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

bool Entry::awaits_jobs() const {
    const std::string why = job.detail.value_or("");
    return !job.rules.dependencies.empty() &&
           (why.starts_with("waits for job") || why.starts_with("waits for task"));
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
    list(client, request, [&](JobRecord& job) { visit({std::move(job)}); });
}

std::vector<JobRecord> list_jobs(Client& client, const Selector& select) {
    std::vector<JobRecord> jobs;
    list(client, {.select = select}, [&](JobRecord& job) { jobs.push_back(std::move(job)); });
    return jobs;
}

std::optional<JobRecord> job_up_to(Client& client, JobId id) {
    message::JobPage page =
        client.call(message::List{.newest_first = true, .from = message::Bookmark{id}, .limit = 1});
    return page.jobs.empty() ? std::nullopt : std::optional{std::move(page.jobs.front())};
}

std::optional<JobRecord> find_job(Client& client, JobId id) {
    auto job = job_up_to(client, id);
    return job && job->id == id ? job : std::nullopt;
}

bool add_to(Selector& select, const JobRecord& job, const std::optional<Numbering>& tasks) {
    const JobId id = job.id.value();
    if (tasks && !job.array) return false;
    if (job.array) {
        const Numbering own = Numbering::parse(*job.array);
        const RangeSet positions = tasks ? own.positions_like(tasks->all(), *tasks) : own.all();
        if (positions.empty()) return false;
        for (const auto& range : positions.ranges())
            select.tasks.push_back({id, own.number_at(range.first), own.number_at(range.last)});
    }
    select.ids.push_back(id);
    return true;
}

Selector settled(Selector select) {
    std::map<JobId, RangeSet> tasks;
    for (const TaskRange& range : std::exchange(select.tasks, {}))
        tasks[range.job].add(range.first, range.last);
    for (const auto& [id, numbers] : tasks) {
        for (const auto& range : numbers.ranges())
            select.tasks.push_back({id, range.first, range.last});
    }
    std::ranges::sort(select.ids);
    select.ids.erase(std::ranges::unique(select.ids).begin(), select.ids.end());
    return select;
}

message::Changed change(Client& client, message::Change request) {
    if (request.select.ids.empty()) return {};
    request.select = settled(std::move(request.select));
    // A job can tell one of these from two.
    const bool is_once =
        request.action == message::Action::signal || request.action == message::Action::requeue;
    return is_once ? cli::change_once(client, request, "done it") : client.call(request);
}

void await_end(Client& client, JobId id, const Visit& visit) {
    for (bool over = false; !over;) {
        const Ref ref = client.send(message::Wait{RangeSet{id}});
        for (std::optional<Frame> news; !over && (news = client.await(ref));)
            over = news->as<message::WaitNews>().remaining == 0;
        if (!over) client.reconnect();
    }
    for_each_entry(client, {.ids = {id}}, Tasks::each, visit);
}

std::string local_text(WallTime time, const char* format) {
    const std::time_t seconds = seconds_of(time);
    std::tm parts{};
    ::localtime_r(&seconds, &parts);
    std::array<char, 64> text{};
    return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

std::int64_t seconds_of(WallTime time) {
    return std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count();
}

std::int64_t seconds_of(Duration duration) {
    return std::chrono::floor<std::chrono::seconds>(duration).count();
}

std::string fitted(std::string_view text, std::size_t width, bool to_the_right) {
    std::size_t end = 0;
    std::size_t count = 0;
    for (; end < text.size() && count < width; ++count)
        end += std::max<std::size_t>(utf8_length(text.substr(end)), 1);
    std::string result{text.substr(0, end)};
    return result.insert(to_the_right ? 0 : result.size(), width - count, ' ');
}

Words list_items(std::string_view text, char separator) {
    Words items;
    for (const std::string_view item : split(text, separator)) {
        if (!trim(item).empty()) items.emplace_back(trim(item));
    }
    return items;
}

bool fits(const std::string& pattern, const std::string& text) {
    return ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool allows(const Words& wanted, std::string_view value) {
    return wanted.empty() || std::ranges::count(wanted, value) > 0;
}

}  // namespace rmgr::compat
