// Between a client and the broker, about jobs. A request is answered by its `Reply`, or by a
// Failure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/wire/messages/instance.hpp"
#include "core/job/event_record.hpp"
#include "core/job/record.hpp"
#include "core/job/selector.hpp"

namespace rmgr::message {

// The most jobs or events in one reply, so that no listing holds up the broker.
constexpr std::int64_t page_size = 500;

struct Submitted {
    static constexpr std::string_view type = "submitted";
    std::optional<JobId> id;           // on disk by now
    std::optional<JobRecord> preview;  // instead, for a dry run
    std::vector<std::string> warnings;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("preview", self.preview);
        visit("warnings", self.warnings);
    }
};

// Some tasks of an array, by position, that need something else than the rest.
struct OwnRequest {
    RangeSet tasks;
    Request request;

    static void fields(auto& self, auto& visit) {
        visit("tasks", self.tasks);
        visit("request", self.request);
    }
};

// How far past the next id a Submit may ask for one.
constexpr JobId most_ids_skipped = 65'536;

// With an attachment the job lives only as long as this connection or, once the broker has been
// replaced, the client's process. The messages of stream.hpp follow the reply, and then Finished.
struct Submit {
    static constexpr std::string_view type = "submit";
    using Reply = Submitted;
    std::string token;  // unique; a request that repeats it gets the same job
    JobSpec job;
    Context context;
    bool hold = false;
    bool dry_run = false;
    std::optional<JobId> submitted_by;  // the job of this instance that the client runs in
    std::optional<Attachment> attachment;
    std::optional<std::string> log_folder;  // on a shared instance: one of the user's own
    std::vector<OwnRequest> own_requests;
    std::optional<JobId> id;  // the job must get this one; if it is taken, the reply has none

    static void fields(auto& self, auto& visit) {
        visit("token", self.token);
        visit("job", self.job);
        visit("context", self.context);
        visit("hold", self.hold);
        visit("dry_run", self.dry_run);
        visit("submitted_by", self.submitted_by);
        visit("attachment", self.attachment);
        visit("log_folder", self.log_folder);
        visit("own_requests", self.own_requests);
        visit("id", self.id);
    }
};

// Takes up the job of an earlier Submit with an attachment, on a new connection. It never makes
// one.
struct Attach {
    static constexpr std::string_view type = "attach";
    using Reply = Submitted;
    JobId id = 0;
    std::string token;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("token", self.token);
    }
};

struct Done {
    static constexpr std::string_view type = "done";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// Rows for the Submit with this token, which follows on the same connection. The payload is each
// value of each row, followed by a NUL.
struct Rows {
    static constexpr std::string_view type = "rows";
    using Reply = Done;
    std::string token;
    std::int64_t first = 1;
    std::int64_t count = 0;

    static void fields(auto& self, auto& visit) {
        visit("token", self.token);
        visit("first", self.first);
        visit("count", self.count);
    }
};

struct Refusal {
    std::int64_t index = 0;  // in SubmitMany::jobs
    std::string message;

    static void fields(auto& self, auto& visit) {
        visit("index", self.index);
        visit("message", self.message);
    }
};

struct SubmittedMany {
    static constexpr std::string_view type = "submitted_many";
    JobId first_id = 0;  // the jobs that were not refused have this id and the next, in order
    std::vector<Refusal> refusals;
    std::vector<std::string> warnings;

    static void fields(auto& self, auto& visit) {
        visit("first_id", self.first_id);
        visit("refusals", self.refusals);
        visit("warnings", self.warnings);
    }
};

// One job of a SubmitMany. What is not set is as in the defaults.
struct JobVariant {
    std::vector<std::string> command;
    std::optional<std::string> name;
    std::optional<JobSpec> job;  // instead of the defaults; its command and name are those above
    std::optional<std::vector<std::string>> variables;  // NAME=VALUE, on top of the context
    std::optional<bool> hold;

    static void fields(auto& self, auto& visit) {
        visit("command", self.command);
        visit("name", self.name);
        visit("job", self.job);
        visit("variables", self.variables);
        visit("hold", self.hold);
    }
};

// Many jobs in one commit. Requests may be pipelined, and are answered in order.
struct SubmitMany {
    static constexpr std::string_view type = "submit_many";
    using Reply = SubmittedMany;
    std::string token;
    JobSpec defaults;
    Context context;
    bool hold = false;
    std::optional<JobId> submitted_by;
    std::optional<std::string> log_folder;
    std::vector<JobVariant> jobs;

    static void fields(auto& self, auto& visit) {
        visit("token", self.token);
        visit("defaults", self.defaults);
        visit("context", self.context);
        visit("hold", self.hold);
        visit("submitted_by", self.submitted_by);
        visit("log_folder", self.log_folder);
        visit("jobs", self.jobs);
    }
};

struct Finished {
    static constexpr std::string_view type = "finished";
    JobRecord job;

    static void fields(auto& self, auto& visit) { visit("job", self.job); }
};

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

    static void fields(auto& self, auto& visit) {
        visit("changed", self.changed);
        visit("unchanged", self.unchanged);
        visit("refusals", self.refusals);
        visit("under_way", self.under_way);
    }
};

// An unknown id or task fails the whole request. In an array, `select.states` picks tasks.
struct Change {
    static constexpr std::string_view type = "change";
    using Reply = Changed;
    Action action = Action::cancel;
    Selector select;
    std::int64_t signal = 0;
    Reach reach = Reach::first;
    bool hold = false;                   // what `requeue` ends
    std::optional<Amendment> amendment;  // for edit, and for retry if it changes the job too

    static void fields(auto& self, auto& visit) {
        visit("amendment", self.amendment);
        visit("action", self.action);
        visit("select", self.select);
        visit("signal", self.signal);
        visit("reach", self.reach);
        visit("hold", self.hold);
    }
};

// Takes a node, or some of its CPUs or GPUs, out of use, or back into it. Running jobs go on.
struct DrainChange {
    static constexpr std::string_view type = "drain";
    using Reply = Done;
    std::optional<std::string> node;  // may be left out if there is only one
    bool drain = true;
    RangeSet cpus;
    std::vector<std::string>
        gpus;  // each an id, or its place in the node's list; with `cpus`, none: all
    std::string reason;

    static void fields(auto& self, auto& visit) {
        visit("node", self.node);
        visit("drain", self.drain);
        visit("cpus", self.cpus);
        visit("gpus", self.gpus);
        visit("reason", self.reason);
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
    Selector select;

    static void fields(auto& self, auto& visit) { visit("select", self.select); }
};

// Which of `ids` cannot start for as long as the job `inside` holds what it has booked.
struct CrowdedOut {
    static constexpr std::string_view type = "crowded_out";
    using Reply = JobIds;
    JobId inside = 0;
    RangeSet ids;

    static void fields(auto& self, auto& visit) {
        visit("inside", self.inside);
        visit("ids", self.ids);
    }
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
    RangeSet ids;
    std::vector<TaskRange> tasks;  // as in Selector
    bool progress = false;

    static void fields(auto& self, auto& visit) {
        visit("ids", self.ids);
        visit("tasks", self.tasks);
        visit("progress", self.progress);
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
