// Messages between a client and the broker about new jobs.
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
    std::optional<JobId> id;           // The job is on disk by the time that this is sent.
    std::optional<JobRecord> preview;  // A dry run gets this instead of an id.
    std::vector<std::string> warnings;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("preview", self.preview);
        visit("warnings", self.warnings);
    }
};

// These tasks of an array, given by position, need other resources than the rest.
struct OwnRequest {
    RangeSet tasks;
    rmgr::Request request;

    static void fields(auto& self, auto& visit) {
        visit("tasks", self.tasks);
        visit("request", self.request);
    }
};

// A Submit may ask for an id that is at most this far beyond the next one.
constexpr JobId most_ids_skipped = 65'536;

// A job with an attachment lives only as long as this connection or, after a broker restart, as the
// client's process. The messages of stream.hpp follow the reply, and Finished comes last.
struct Submit {
    static constexpr std::string_view type = "submit";
    using Reply = Submitted;
    static constexpr bool changes_state = true;
    std::string token;  // This must be unique. A request that repeats it gets the same job.
    JobSpec job;
    Context context;
    bool hold = false;
    bool dry_run = false;
    // This is the job of this instance that the client runs in.
    std::optional<JobId> submitted_by;
    std::optional<Attachment> attachment;
    // On a shared instance, this is a folder of the user's own.
    std::optional<std::string> log_folder;
    std::vector<OwnRequest> own_requests;
    std::optional<JobId> id;  // The job must get this id. If it is taken, the reply has no id.
    std::optional<ScriptCopy> script;
    // These are records of the variables that the job's options set.
    std::vector<std::string> given_variables;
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

// Reconnects to the job of an earlier Submit with an attachment. It never creates a job.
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

// Sends rows for the Submit with this token, which follows on the same connection. The payload
// holds every value of every row, each followed by a NUL.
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
    std::int64_t index = 0;  // This is an index in SubmitMany::jobs.
    std::string message;
    Failure cause;  // A frame does not carry this. Only the public protocol reports it.

    static void fields(auto& self, auto& visit) {
        visit("index", self.index);
        visit("message", self.message);
    }
};

struct SubmittedMany {
    static constexpr std::string_view type = "submitted_many";
    JobId first_id = 0;  // The accepted jobs have consecutive ids, starting with this one.
    std::vector<Refusal> refusals;
    std::vector<std::string> warnings;

    static void fields(auto& self, auto& visit) {
        visit("first_id", self.first_id);
        visit("refusals", self.refusals);
        visit("warnings", self.warnings);
    }
};

// This is one job of a SubmitMany. A member that is not set comes from the defaults.
struct JobVariant {
    std::vector<std::string> command;
    std::optional<std::string> name;
    // This replaces the defaults, except for the command and the name above.
    std::optional<JobSpec> job;
    // Each is NAME=VALUE, and is added to the context's environment.
    std::optional<std::vector<std::string>> variables;
    std::optional<bool> hold;
    std::optional<std::int64_t> script;  // This is an index in SubmitMany::scripts.

    static void fields(auto& self, auto& visit) {
        visit("command", self.command);
        visit("name", self.name);
        visit("job", self.job);
        visit("variables", self.variables);
        visit("script", self.script);
        visit("hold", self.hold);
    }
};

// Submits many jobs in one commit. Requests may be pipelined, and are answered in order.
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
    // These two have the same meaning as in Submit, and apply to the context.
    std::vector<std::string> given_variables;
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
