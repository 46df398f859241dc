// Messages between a client and the broker about existing jobs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/job/event_record.hpp"
#include "core/job/record.hpp"
#include "core/job/selector.hpp"
#include "core/launch/script.hpp"
#include "core/messages/instance.hpp"

namespace rmgr::message {

// One reply holds at most this many jobs or events, so that no listing blocks the broker.
constexpr std::int64_t page_size = 500;

// This is the place at which a listing continues.
struct PageCursor {
    JobId job = 0;
    std::optional<TaskId> task;

    static void fields(auto& self, auto& visit) {
        visit("id", self.job);
        visit("task", self.task);
    }
};

struct JobPage {
    static constexpr std::string_view type = "jobs";
    std::vector<JobRecord> jobs;
    std::optional<PageCursor>
        next;             // This is the next request's `from`, if there may be more jobs.
    std::string payload;  // This replaces `jobs` if the request was `brief`.

    static void fields(auto& self, auto& visit) {
        visit("jobs", self.jobs);
        visit("next", self.next);
    }
};

// Lists jobs in the order of their ids. An array is listed task by task if `tasks` is set or
// `select` names some of its tasks. The selector's `states` and `ended` then apply to tasks.
struct List {
    static constexpr std::string_view type = "list";
    using Reply = JobPage;
    static constexpr bool changes_state = false;
    Selector select;
    bool newest_first = false;
    std::optional<PageCursor> from;
    std::int64_t limit = page_size;
    bool tasks = false;
    // Of an array, this lists only the tasks that have started, oldest first.
    bool started = false;
    // This asks only for what a table shows, packed in the reply's payload (brief.hpp).
    bool brief = false;

    static void fields(auto& self, auto& visit) {
        visit("select", self.select);
        visit("newest_first", self.newest_first);
        visit("from", self.from);
        visit("limit", self.limit);
        visit("tasks", self.tasks);
        visit("started", self.started);
        visit("brief", self.brief);
    }
};

struct Inspection {
    static constexpr std::string_view type = "inspection";
    // This is not set if the task is not running, or its node does not answer.
    std::optional<Progress> progress;

    static void fields(auto& self, auto& visit) { visit("progress", self.progress); }
};

// Asks a running task's executor for its progress. The reply comes within a second.
struct Inspect {
    static constexpr std::string_view type = "inspect";
    using Reply = Inspection;
    static constexpr bool changes_state = false;
    JobId id = 0;
    std::optional<TaskId> task;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("task", self.task);
    }
};

enum class Action : std::uint8_t {
    cancel,
    signal,
    hold,
    release,
    pause,
    resume,
    edit,
    retry,
    requeue
};
constexpr auto names(Action /*tag*/) {
    return name_list("cancel", "signal", "hold", "release", "pause", "resume", "edit", "retry",
                     "requeue");
}

struct Changed {
    static constexpr std::string_view type = "changed";
    std::vector<JobId> changed;
    std::vector<JobId> unchanged;  // These jobs were already in the requested state.
    // This has one line for each job that was named by id and whose state forbids the change. A
    // filter ignores such jobs.
    std::vector<std::string> refusals;
    // These changed jobs are still ending, or are still waiting for CPUs to resume.
    std::vector<JobId> under_way;
    // This has one line for each job that took the caller's environment.
    std::vector<std::string> warnings;

    static void fields(auto& self, auto& visit) {
        visit("changed", self.changed);
        visit("unchanged", self.unchanged);
        visit("refusals", self.refusals);
        visit("under_way", self.under_way);
        visit("warnings", self.warnings);
    }
};

// An unknown id or task fails the whole request. In an array, `select.states` picks tasks.
struct Change {
    static constexpr std::string_view type = "change";
    using Reply = Changed;
    static constexpr bool changes_state = true;
    Action action = Action::cancel;
    Selector select;
    std::int64_t signal = 0;
    SignalReach reach = SignalReach::first;
    bool hold = false;  // This holds the tasks that `requeue` ends.
    // This is set for an edit, and for a retry that also changes the job.
    std::optional<JobEdit> amendment;
    // With a new command, `scripts` holds its script. For a retry without one, it holds the current
    // text of the jobs' scripts, and `missing_scripts` names those whose file is gone. A job whose
    // script is in neither list reads it when it starts.
    std::vector<ScriptCopy> scripts;
    std::vector<std::string> missing_scripts;
    // A retried job gets this environment, the caller's, if its own was erased.
    std::optional<std::vector<std::string>> environment;

    // Sending the change twice would deliver two signals, run a task again, or add time twice.
    [[nodiscard]] bool is_repeatable() const {
        return action != Action::signal && action != Action::retry && action != Action::requeue &&
               (!amendment || amendment->relative.empty());
    }

    static void fields(auto& self, auto& visit) {
        visit("amendment", self.amendment);
        visit("scripts", self.scripts);
        visit("missing_scripts", self.missing_scripts);
        visit("environment", self.environment);
        visit("action", self.action);
        visit("select", self.select);
        visit("signal", self.signal);
        visit("reach", self.reach);
        visit("hold", self.hold);
    }
};

struct JobIds {
    static constexpr std::string_view type = "ids";
    RangeSet ids;

    static void fields(auto& self, auto& visit) { visit("ids", self.ids); }
};

struct Select {
    static constexpr std::string_view type = "select";
    using Reply = JobIds;
    static constexpr bool changes_state = false;
    Selector select;

    static void fields(auto& self, auto& visit) { visit("select", self.select); }
};

struct WaitUpdate {
    static constexpr std::string_view type = "wait_news";
    RangeSet unsuccessful;       // These jobs have ended without success since the last reply.
    std::int64_t remaining = 0;  // This counts jobs, not tasks.
    TaskCounts tasks;            // This covers all awaited tasks. Unfinished ones count as pending.
    RangeSet held;               // This and `paused` list jobs, and only in the first reply.
    RangeSet paused;

    static void fields(auto& self, auto& visit) {
        visit("unsuccessful", self.unsuccessful);
        visit("remaining", self.remaining);
        visit("tasks", self.tasks);
        visit("held", self.held);
        visit("paused", self.paused);
    }
};

// The broker replies at once, and again when no job remains. In between it replies at most ten
// times a second: when a job has ended without success or, with `progress`, when any task has
// ended.
struct Wait {
    static constexpr std::string_view type = "wait";
    using Reply = WaitUpdate;
    static constexpr bool changes_state = false;
    RangeSet ids;
    std::vector<TaskRange> tasks;  // This has the same meaning as in Selector.
    bool progress = false;
    // These name the job and task that the client runs in, which lends its CPUs while it waits. The
    // wait fails if that task holds another resource that an awaited job needs.
    std::optional<JobId> waiter;
    std::optional<TaskId> waiter_task;
    // This replaces `ids` with all jobs that `waiter` has submitted or will submit. The only
    // possible reply is then a Failure.
    bool children = false;

    static void fields(auto& self, auto& visit) {
        visit("ids", self.ids);
        visit("tasks", self.tasks);
        visit("progress", self.progress);
        visit("waiter", self.waiter);
        visit("waiter_task", self.waiter_task);
        visit("children", self.children);
    }
};

struct EventPage {
    static constexpr std::string_view type = "event_page";
    std::vector<EventRecord> events;
    std::int64_t cursor = 0;  // This is the next request's `after`.
    bool more = false;

    static void fields(auto& self, auto& visit) {
        visit("events", self.events);
        visit("cursor", self.cursor);
        visit("more", self.more);
    }
};

// Lists events in order. The broker buffers nothing for a follower, so a slow one costs it nothing.
struct Events {
    static constexpr std::string_view type = "events";
    using Reply = EventPage;
    static constexpr bool changes_state = false;
    std::vector<JobId> ids;  // An empty list means every job.
    std::int64_t after = 0;
    std::optional<std::int64_t> last;  // The page starts this many events before the end.
    bool wait = false;                 // The broker replies only once there is an event.
    std::vector<TaskRange> tasks;      // This has the same meaning as in Selector.

    static void fields(auto& self, auto& visit) {
        visit("ids", self.ids);
        visit("tasks", self.tasks);
        visit("after", self.after);
        visit("last", self.last);
        visit("wait", self.wait);
    }
};

struct Pruned {
    static constexpr std::string_view type = "pruned";
    std::vector<JobId> ids;
    // These are the jobs' default logs, never a file named by -o or -e. An array's log is a folder,
    // and ends in a slash. Another user's logs are left out, because the broker has them removed as
    // that user.
    std::vector<std::string> logs;
    std::optional<JobId> next;

    static void fields(auto& self, auto& visit) {
        visit("ids", self.ids);
        visit("logs", self.logs);
        visit("next", self.next);
    }
};

// Forgets one page of ended jobs. The broker touches no user's files, so a client first asks for a
// dry run and removes the logs itself. That order also works on a full disk.
struct Prune {
    static constexpr std::string_view type = "prune";
    using Reply = Pruned;
    static constexpr bool changes_state = true;
    Selector select;
    std::optional<JobId> from;
    bool dry_run = false;

    static void fields(auto& self, auto& visit) {
        visit("select", self.select);
        visit("from", self.from);
        visit("dry_run", self.dry_run);
    }
};

}  // namespace rmgr::message
