#include "cmd/cli/wait/waiter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/jobs/failures.hpp"
#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/client/records.hpp"
#include "cmd/client/waiting.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

constexpr std::int64_t most_named = 5;
// Reading the record of every task would slow down the wait for a large batch.
constexpr std::int64_t most_searched_for_notes = 256;

TaskCounts sum_of(TaskCounts one, const TaskCounts& other) {
    one.total += other.total;
    one.pending += other.pending;
    one.succeeded += other.succeeded;
    one.failed += other.failed;
    one.cancelled += other.cancelled;
    one.skipped += other.skipped;
    return one;
}

}  // namespace

// Even the shortest timeout leaves time for the answers that come at once.
Deadline Waiter::prompt_deadline() const {
    if (!deadline_) return std::nullopt;
    return std::max(*deadline_, Clock::now() + std::chrono::seconds{5});
}

RangeSet Waiter::select(const Selector& selector) {
    return client_->call(message::Select{selector}, prompt_deadline()).ids;
}

void Waiter::wait_for(const RangeSet& ids, const std::vector<TaskRange>& tasks) {
    if (ids.empty()) return;
    await({ids, tasks, bar_.is_wanted()});
    summarise(tasks);
    report_notes(ids, tasks);
}

RangeSet Waiter::wait_until_none(const Selector& unfinished, const std::optional<Selector>& also) {
    RangeSet all;
    for (RangeSet ids = select(unfinished); !ids.empty(); ids = select(unfinished)) {
        await({.ids = ids, .progress = bar_.is_wanted()});
        all.add(ids);
    }
    RangeSet unseen = also ? select(*also) : RangeSet{};
    unseen.remove(all);
    if (!unseen.empty()) await({.ids = unseen});
    summarise({});
    report_notes(all, {});
    return all;
}

void Waiter::await(const message::Wait& request) {
    try {
        while (!follow_updates(request)) client_->reconnect(prompt_deadline());
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::timeout) throw;
        throw Error{ErrorKind::timeout,
                    request.ids.size() == 1
                        ? fmt::format("timed out waiting for job {}", request.ids.front())
                        : "timed out before every job had ended",
                    "nothing was cancelled"};
    }
}

// Returns false if the connection was lost first.
bool Waiter::follow_updates(const message::Wait& request) {
    const Ref ref = send_wait(*client_, request);
    for (Deadline deadline = prompt_deadline();; deadline = deadline_) {
        const auto frame = client_->await(ref, deadline);
        if (!frame) return false;
        const auto news = frame->as<message::WaitUpdate>();
        report_blocked(news.held, JobState::held, "release");
        report_blocked(news.paused, JobState::paused, "resume");
        unsuccessful_.add(news.unsuccessful);
        if (news.remaining > 0 && request.tasks.empty()) report_early_failures(news.unsuccessful);
        bar_.update(sum_of(tasks_, news.tasks));
        if (news.remaining > 0) continue;
        tasks_ = sum_of(tasks_, news.tasks);
        return true;
    }
}

void Waiter::say(std::string_view message) {
    bar_.erase();
    note(message);
}

void Waiter::report_blocked(const RangeSet& ids, JobState state, std::string_view remedy) {
    if (ids.empty() || !reported_states_.insert(state).second) return;
    if (ids.size() == 1) {
        say(fmt::format("job {0} is {1}; waiting until 'rmgr {2} {0}' lets it run", ids.front(),
                        name_of(state), remedy));
    } else {
        say(fmt::format("{} jobs are {}; waiting until 'rmgr {}' lets them run", ids.size(),
                        name_of(state), remedy));
    }
}

void Waiter::report_early_failures(const RangeSet& ids) {
    for (auto range = ids.from(0); range && named_.size() < most_named;
         range = ids.from(range->first + 1)) {
        const JobId id = range->first;
        if (named_.contains(id)) continue;
        named_.add(id);
        try {
            if (!side_client_) side_client_.emplace(client_->instance(), Client::Start::never);
            say(outcome_line(fetch_record(*side_client_, id)));
        } catch (const Error&) {
            // The broker has just gone, or the job was pruned. The exit code is still right.
            side_client_.reset();
            say(fmt::format("job {} did not succeed", id));
        }
    }
}

void Waiter::explain_failures(const std::vector<TaskRange>& tasks) {
    Failures failures;
    std::int64_t unexplained = tasks_.cancelled + tasks_.skipped > 0 ? most_named : 0;
    std::vector<std::string> others;
    for_each_selector(unsuccessful_, tasks, [&](const Selector& select) {
        if (tasks_.failed > 0) failures.gather(*client_, select);
        message::List request{.select = select};
        request.select.states = {JobState::cancelled, JobState::skipped};
        for_each_record(*client_, request, unexplained, [&](const JobRecord& job) {
            --unexplained;
            if (!named_.contains(job.id.value_or(0))) others.push_back(outcome_line(job));
        });
        return tasks_.failed > failures.grouped() && !failures.is_full();
    });
    for (const Failures::Group& group : failures.groups()) {
        const bool said = group.ids.size() == 1 && group.error_lines.empty() && !group.first.task &&
                          named_.contains(group.first.id.value_or(0));
        if (!said) note(group.text());
    }
    if (tasks_.failed > failures.grouped()) {
        note(fmt::format("{} more failed", tasks_.failed - failures.grouped()));
    }
    for (const std::string& line : others) note(line);
}

// A job that succeeded has a note if rmgr ended some of its processes, or cut its log.
void Waiter::report_notes(const RangeSet& ids, const std::vector<TaskRange>& tasks) try {
    if (ids.empty() || tasks_.succeeded == 0) return;
    std::int64_t unread = most_searched_for_notes;
    std::int64_t shown = 0;
    for_each_selector(ids, tasks, [&](const Selector& select) {
        message::List request{.select = select, .tasks = true};
        request.select.states = {JobState::succeeded};
        for_each_record(*client_, request, unread, [&](const JobRecord& job) {
            --unread;
            if (job.detail && ++shown <= most_named) note(outcome_line(job));
        });
        return unread > 0;
    });
} catch (const Error&) {
    return;  // The broker has just gone, or the job was pruned. The exit code is still right.
}

void Waiter::summarise(const std::vector<TaskRange>& tasks) {
    bar_.finish();
    if (unsuccessful_.empty()) return;
    try {
        explain_failures(tasks);
    } catch (const Error& error) {
        note(fmt::format("not every job succeeded, and the cause cannot be shown: {}",
                         printable(error.what())));
    }
    if (tasks_.total - tasks_.succeeded < 2 && tasks_.total <= most_named) return;
    const std::string which =
        unsuccessful_.size() == 1 ? fmt::format(" {}", unsuccessful_.front()) : "";
    std::string tally =
        fmt::format("of {}: {}", counted(tasks_.total, "task"), counts_text(tasks_));
    if (tasks_.failed > 0) {
        tally += fmt::format("; 'rmgr history --tasks --state failed{}' lists the failures", which);
    }
    note(tally);
}

}  // namespace rmgr::cli
