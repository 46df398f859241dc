// A job as it was accepted, and the record that users see of it before it has started.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/job/record.hpp"

namespace rmgr {

struct Submission {
    std::optional<std::string> token;
    UserId uid = 0;
    std::string user;
    std::optional<JobId> submitted_by;
    WallTime submitted_at;
    std::optional<Attachment> attachment;
    JobSpec spec;
    std::vector<std::string> variables;     // The job has these in addition to its context's.
    std::optional<std::string> log_folder;  // Without it, the instance's log folder is used.
    std::optional<NodeId> origin;           // The job was submitted on this remote node.
    // These record which variables the job's options set. They are kept after the values are
    // erased.
    std::vector<std::string> given_variables;
    bool clean_environment = false;          // The job inherited only the basic variables.
    std::optional<std::string> script_path;  // This and `script_word` are as in ScriptCopy.
    std::int64_t script_word = 0;

    bool operator==(const Submission&) const = default;
    // These are columns of `jobs`. The request is in `profiles`, and the variables in
    // `job_variables`.
    static void fields(auto& self, auto& visit) {
        visit("token", self.token);
        visit("uid", self.uid);
        visit("user", self.user);
        visit("submitted_by", self.submitted_by);
        visit("submitted_at", self.submitted_at);
        visit("attachment", self.attachment);
        visit("given_variables", self.given_variables);
        visit("clean_environment", self.clean_environment);
        visit("script_path", self.script_path);
        visit("script_word", self.script_word);
        visit("log_folder", self.log_folder);
        visit("origin", self.origin);
        JobSpec::fields_but_request(self.spec, visit);
    }
};

// The task counts of a job that is not an array.
TaskCounts counts_of_plain(JobState state);
// The record of a job to which nothing has happened yet.
JobRecord new_record(const Submission& submission);
Grant grant_of(const Share& share, std::string node);
// Sets the record's allocation, and the limits that follow from it.
void set_allocation(JobRecord& record, std::vector<Grant> grants);

}  // namespace rmgr
