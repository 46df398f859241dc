#include "cmd/cli/logs/log_follower.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/client/broker_wait.hpp"
#include "cmd/client/records.hpp"
#include "cmd/client/waiting.hpp"
#include "core/base/text.hpp"
#include "core/launch/earlier_logs.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr::cli {
namespace {

// inotify misses writes from other machines, and a user may have no watches left.
constexpr int recheck_ms = 1000;

}  // namespace

void LogFollower::print() {
    const std::int64_t latest = job_.attempts.empty() ? 1 : job_.attempts.back().number;
    bool printed = false;
    for (std::int64_t wanted = choice_.attempt.value_or(latest);;) {
        const AttemptRecord* attempt = attempt_from(wanted);
        if (attempt != nullptr && attempt->number == choice_.attempt.value_or(attempt->number)) {
            wanted = attempt->number + 1;
            if (std::exchange(printed, true)) {
                note(fmt::format("{} is tried again: attempt {}", subject_of(job_),
                                 attempt->number));
            }
            print_attempt(attempt->number);
            if (!choice_.follow || choice_.attempt) return;
        } else if (!choice_.follow || has_ended(job_.state)) {
            if (!printed && !choice_.one_of_many) explain_absence();
            return;
        } else {
            if (!printed && !next_change_ && !choice_.one_of_many) {
                note(fmt::format("{} is {}; its output will follow", subject_of(job_),
                                 name_of(job_.state)));
            }
            await_change();
        }
    }
}

const AttemptRecord* LogFollower::attempt_from(std::int64_t number) const {
    const auto found = std::ranges::lower_bound(job_.attempts, number, {}, &AttemptRecord::number);
    return found == job_.attempts.end() ? nullptr : &*found;
}

bool LogFollower::is_live(std::int64_t number) const {
    const AttemptRecord* attempt = attempt_from(number);
    return attempt != nullptr && !has_ended(attempt->result.state);
}

void LogFollower::print_attempt(std::int64_t number) {
    const auto path = choice_.errors ? attempt_from(number)->error : attempt_from(number)->output;
    if (!path) {
        if (choice_.one_of_many) return;
        throw log_was_not_kept(job_);
    }
    // A job counts as running a moment before its log is made.
    if (choice_.follow || (is_live(number) && !path_exists(*path))) {
        await_launch(number);
    }
    const AttemptRecord& attempt = *attempt_from(number);
    if (attempt.result.reason == Reason::launch) {
        note(fmt::format("{} could not be started: {}", subject_of(job_),
                         printable(attempt.result.detail.value_or(""))));
        return;
    }
    if (has_ended(attempt.result.state) && !attempt.result.started_at) {
        if (!choice_.one_of_many && has_ended(job_.state)) note(outcome_line(job_));
        return;
    }
    // The record may have changed meanwhile.
    open(attempt, (choice_.errors ? attempt.error : attempt.output).value_or(*path));
    while (choice_.follow && is_live(number)) await_change();
    if (!log_) return;
    log_->print_new();
    if (log_->missed() > 0) {
        note(fmt::format(
            "{} of the output of {} is missing, because its log reached its size limit; to keep "
            "all of it, {}raise limits.log_size",
            format_size(log_->missed()), subject_of(job_),
            job_.default_log ? "give -o FILE or " : ""));
    }
}

void LogFollower::open(const AttemptRecord& attempt, std::string path) {
    // In some dialects, all attempts append to one file.
    if (const AttemptRecord* last = attempt_from(std::exchange(log_attempt_, attempt.number));
        log_ && (choice_.errors ? last->error : last->output) == path)
        return;
    const EarlierLogs places =
        places_for_logs(own_log_folder(client_->instance()).value_or(""),
                        {job_.id.value_or(0), job_.task.value_or(sole_task), attempt.number},
                        job_.array.has_value());
    const bool is_output = attempt.output == path;
    const bool is_default = job_.default_log && is_output;
    const std::string copy = (is_output ? places.output : places.error).value_or("");
    // The next attempt is recorded a moment before it copies the file.
    if (!is_default && path == copy && !path_exists(copy))
        path = (is_output ? job_.output : job_.error).value_or(path);
    const bool is_missing = !path_exists(path);
    const bool may_be_on_its_way = is_missing && !has_ended(attempt.result.state);
    LogFile& log = is_missing && job_.submitted_on != client_->node()
                       ? log_.emplace(client_->instance(), job_.id.value_or(0), path)
                       : log_.emplace(path, may_be_on_its_way || is_default);
    if (path != copy && !is_default && !is_missing) log.expect_copy(copy);
    if (const auto& end = attempt.result.ended_at;
        end && path != copy && !is_default && !choice_.one_of_many && log.changed_after(*end)) {
        note(fmt::format("{} was changed after {} had ended, so it may hold other output",
                         printable(path), subject_of(job_)));
    }
    if (const auto count = std::exchange(choice_.last_lines, std::nullopt)) {
        log.skip_to_last_lines(*count);
    }
    if (const Screen screen = Screen::of_stdout(); choice_.one_of_many && screen.width) {
        log.set_heading(screen.paint(fmt::format("==> {} <==", id_text(job_)), Colour::bold) +
                        '\n');
    }
    if (!choice_.follow || has_ended(attempt.result.state)) return;
    watcher_.reset(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
}

// Until the attempt has a process, its log may be missing, or hold what an earlier job wrote. No
// event marks the moment, which normally comes within a millisecond.
void LogFollower::await_launch(std::int64_t number) {
    for (int pause_ms = 1; is_live(number); pause_ms = std::min(pause_ms * 2, recheck_ms)) {
        const auto progress =
            client_->call(message::Inspect{job_.id.value_or(0), job_.task}).progress;
        if (progress && progress->pid) return;
        if (!choice_.follow && job_.state == JobState::paused)
            return;                                             // It was paused before its launch.
        if (!choice_.follow && pause_ms == recheck_ms) return;  // Its node may be unreachable.
        ::poll(nullptr, 0, pause_ms);
        refresh();
    }
}

// The first call only records the latest event, so that no event after the refresh is missed.
void LogFollower::await_change() {
    if (!next_change_) {
        const Selector select = selector_for(job_.id.value_or(0), job_.task);
        next_change_ = {.ids = select.ids,
                        .after = client_->call(message::Events{.last = 0}).cursor,
                        .wait = true,
                        .tasks = select.tasks};
    } else if (tail_until_event()) {
        refresh();
        return;
    } else {
        client_->reconnect();
    }
    lend_cpus(*client_, {RangeSet{job_.id.value_or(0)}, next_change_->tasks});
    refresh();
}

// Prints new output until the job has an event. Returns false if the connection is lost first.
bool LogFollower::tail_until_event() {
    message::Events& request = next_change_.value();
    client_->send(request);
    for (bool connected = true;;) {
        const bool is_watched =
            log_ && ::inotify_add_watch(watcher_.get(), log_->path().c_str(), IN_MODIFY) >= 0;
        if (log_) log_->print_new();
        while (const auto frame = client_->next()) {
            if (!frame->is<message::EventPage>()) continue;
            request.after = frame->as<message::EventPage>().cursor;
            return true;
        }
        if (!connected) return false;
        std::array<pollfd, 2> sources{{{client_->link().fd(), POLLIN}, {watcher_.get(), POLLIN}}};
        const std::chrono::milliseconds pause{recheck_ms / (is_watched ? 1 : 4)};
        poll_broker(client_->instance(), sources, log_ ? Clock::now() + pause : Deadline{});
        if (sources[1].revents != 0) read_all(watcher_.get());
        if (sources[0].revents != 0) connected = client_->link().fill();
    }
}

void LogFollower::explain_absence() const {
    if (choice_.attempt) {
        throw Error{ErrorKind::not_found,
                    fmt::format("{} has no attempt {}", subject_of(job_), *choice_.attempt),
                    fmt::format("it has had {}", counted(std::ssize(job_.attempts), "attempt"))};
    }
    note(has_ended(job_.state) ? outcome_line(job_)
                               : fmt::format("{} has not started; 'rmgr logs -f {}' waits for it",
                                             subject_of(job_), id_text(job_)));
}

void LogFollower::refresh() {
    job_ = fetch_record(*client_, job_.id.value_or(0), job_.task);
}

}  // namespace rmgr::cli
