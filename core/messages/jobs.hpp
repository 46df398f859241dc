// Between a client and the broker, about the jobs that it has. A request is answered by its
// `Reply`, or by a Failure.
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

// The most jobs or events in one reply, so that no listing holds up the broker.
constexpr std::int64_t page_size = 500;

// Where a listing goes on.
struct Bookmark {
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
    std::optional<Bookmark> next;  // set if there may be more: the next request's `from`
    std::string payload;           // in place of `jobs`, if the request was `brief`

    static void fields(auto& self, auto& visit) {
        visit("jobs", self.jobs);
        visit("next", self.next);
    }
};

// Jobs in the order of their ids. An array is listed task by task if `tasks` is set or `select` has
// a range of it, and the selector's `states` and `ended` then pick tasks.
struct List {
    static constexpr std::string_view type = "list";
    using Reply = JobPage;
    static constexpr bool changes_state = false;
    Selector select;
    bool newest_first = false;
    std::optional<Bookmark> from;
    std::int64_t limit = page_size;
    bool tasks = false;
    bool started = false;  // of an array, only the tasks that have; always oldest first
    bool brief = false;    // only what a table shows, in the reply's payload (brief.hpp)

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
    std::optional<Progress> progress;  // not set if it is not running, or its node does not answer

    static void fields(auto& self, auto& visit) { visit("progress", self.progress); }
};

// Asks a running job's executor. Answered within a second.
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
    std::vector<JobId> unchanged;  // were that way already
    // A line for each job named by id whose state forbids it. Filters pass such jobs over.
    std::vector<std::string> refusals;
    // Of those changed, the ones still being ended, or still waiting for CPUs to resume.
    std::vector<JobId> under_way;
    std::vector<std::string> warnings;  // a line for each job that took the caller's environment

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
    bool hold = false;                 // what `requeue` ends
    std::optional<JobEdit> amendment;  // for edit, and for retry if it changes the job too
    // The script of a new command. For a retry without one, the present text of the jobs' scripts,
    // and those whose file is gone. A job whose script is in neither list reads it when it starts.
    std::vector<ScriptCopy> scripts;
    std::vector<std::string> missing_scripts;
    // For a retry: the caller's, which a job gets if its own was erased.
    std::optional<std::vector<std::string>> environment;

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

struct WaitNews {
    static constexpr std::string_view type = "wait_news";
    RangeSet unsuccessful;       // jobs that ended otherwise than `succeeded`, since the last news
    std::int64_t remaining = 0;  // jobs
    TaskCounts tasks;            // of all that is waited for; unfinished ones count as pending
    RangeSet held;               // jobs, in the first news only
    RangeSet paused;             // likewise

    static void fields(auto& self, auto& visit) {
        visit("unsuccessful", self.unsuccessful);
        visit("remaining", self.remaining);
        visit("tasks", self.tasks);
        visit("held", self.held);
        visit("paused", self.paused);
    }
};

// Answered at once, and as soon as nothing remains. In between there is news at most ten times a
// second: when a job has ended unsuccessfully or, with `progress`, when any task has ended.
struct Wait {
    static constexpr std::string_view type = "wait";
    using Reply = WaitNews;
    static constexpr bool changes_state = false;
    RangeSet ids;
    std::vector<TaskRange> tasks;  // as in Selector
    bool progress = false;
    // The job and task that the client runs in, which lends its CPUs while it waits. The wait
    // fails if that task holds something else without which an awaited job cannot start.
    std::optional<JobId> waiter;
    std::optional<TaskId> waiter_task;
    // In place of `ids`: whatever `waiter` has submitted or will submit. Only a Failure answers it.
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
    std::int64_t cursor = 0;  // the next request's `after`
    bool more = false;

    static void fields(auto& self, auto& visit) {
        visit("events", self.events);
        visit("cursor", self.cursor);
        visit("more", self.more);
    }
};

// Events in order. The broker keeps nothing for a follower, so a slow one costs it nothing.
struct Events {
    static constexpr std::string_view type = "events";
    using Reply = EventPage;
    static constexpr bool changes_state = false;
    std::vector<JobId> ids;  // none: every job's
    std::int64_t after = 0;
    std::optional<std::int64_t> last;  // start this many events before the end
    bool wait = false;                 // answer only once there is an event
    std::vector<TaskRange> tasks;      // as in Selector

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
    // Their default logs, never a file named by -o or -e. An array's is a folder, and ends in a
    // slash. Another user's are left out: the broker has those removed as that user.
    std::vector<std::string> logs;
    std::optional<JobId> next;

    static void fields(auto& self, auto& visit) {
        visit("ids", self.ids);
        visit("logs", self.logs);
        visit("next", self.next);
    }
};

// Forgets a page of ended jobs. The broker touches no user's file, so a client first asks for a dry
// run and removes the logs itself; that order also works on a full disk.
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
