// Between a client and the broker, about new jobs. A request is answered by its `Reply`, or by a
// Failure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/job/record.hpp"
#include "core/launch/script.hpp"
#include "core/messages/instance.hpp"

namespace rmgr::message {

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
    rmgr::Request request;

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
    static constexpr bool changes_state = true;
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
    std::optional<ScriptCopy> script;
    std::vector<std::string> given_variables;  // records of those that its options set
    bool clean_environment = false;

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
        visit("script", self.script);
        visit("given_variables", self.given_variables);
        visit("clean_environment", self.clean_environment);
        visit("id", self.id);
    }
};

// Takes up the job of an earlier Submit with an attachment, on a new connection. It never makes
// one.
struct Attach {
    static constexpr std::string_view type = "attach";
    using Reply = Submitted;
    static constexpr bool changes_state = false;
    JobId id = 0;
    std::string token;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("token", self.token);
    }
};

// Rows for the Submit with this token, which follows on the same connection. The payload is each
// value of each row, followed by a NUL.
struct Rows {
    static constexpr std::string_view type = "rows";
    using Reply = Done;
    static constexpr bool changes_state = true;
    std::string token;
    std::int64_t first = 1;
    std::int64_t count = 0;
    std::string payload;

    static void fields(auto& self, auto& visit) {
        visit("token", self.token);
        visit("first", self.first);
        visit("count", self.count);
    }
};

struct Refusal {
    std::int64_t index = 0;  // in SubmitMany::jobs
    std::string message;
    Failure cause;  // is not sent in a frame; only the public protocol reports it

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
    std::optional<std::int64_t> script;  // an index in SubmitMany::scripts

    static void fields(auto& self, auto& visit) {
        visit("command", self.command);
        visit("name", self.name);
        visit("job", self.job);
        visit("variables", self.variables);
        visit("script", self.script);
        visit("hold", self.hold);
    }
};

// Many jobs in one commit. Requests may be pipelined, and are answered in order.
struct SubmitMany {
    static constexpr std::string_view type = "submit_many";
    using Reply = SubmittedMany;
    static constexpr bool changes_state = true;
    std::string token;
    JobSpec defaults;
    Context context;
    bool hold = false;
    std::optional<JobId> submitted_by;
    std::optional<std::string> log_folder;
    std::vector<JobVariant> jobs;
    std::vector<ScriptCopy> scripts;
    std::vector<std::string> given_variables;  // these two are as in Submit, for the context
    bool clean_environment = false;

    static void fields(auto& self, auto& visit) {
        visit("token", self.token);
        visit("defaults", self.defaults);
        visit("context", self.context);
        visit("hold", self.hold);
        visit("submitted_by", self.submitted_by);
        visit("log_folder", self.log_folder);
        visit("jobs", self.jobs);
        visit("scripts", self.scripts);
        visit("given_variables", self.given_variables);
        visit("clean_environment", self.clean_environment);
    }
};

struct Finished {
    static constexpr std::string_view type = "finished";
    JobRecord job;

    static void fields(auto& self, auto& visit) { visit("job", self.job); }
};

}  // namespace rmgr::message
