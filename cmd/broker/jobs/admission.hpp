// Takes in new jobs. A request is refused before anything is changed. sizing.cpp has `settle`.
#pragma once

#include <string>
#include <vector>

#include "cmd/broker/books/books.hpp"
#include "cmd/broker/clients/permissions.hpp"
#include "cmd/broker/jobs/enrolment.hpp"
#include "core/config/config.hpp"
#include "core/messages/submitting.hpp"

namespace rmgr {

// Each has a request of its own in memory.
constexpr std::int64_t most_tasks_set_apart = 100'000;

class Admission {
public:
    Admission(Books& books, const Config& config, const Machine& machine,
              const Permissions& permissions);

    // Fills in all that the config, the history and the parents decide.
    Submission prepare(const Person& person, message::Submit& request);
    message::Submitted submit(const Person& person, message::Submit request);
    message::SubmittedMany submit(const Person& person, message::SubmitMany request);

    // For a request that is new or edited. The second throws unless it could fit.
    void settle(Request& request, const JobSpec& spec, const std::string& user);
    void require_fit(const Request& asked, const JobSpec& spec, const std::string& user);
    // Whether the job is to run this copy. If so, it is noted in the submission.
    bool take_script(const ScriptCopy& script, Submission& submission,
                     std::vector<std::string>& warnings);
    // Throws unless the user may have one more unfinished job.
    void require_quota(const std::string& user) const;
    // For a job that is new, or moves to another queue or account.
    void enrol(JobSpec& spec, const Person& owner) const {
        rmgr::enrol(spec, owner, config_->policies);
    }

private:
    void drop_doomed_alternatives(JobSpec& spec);
    TaskNotes notes_for(std::vector<message::OwnRequest> own, const Submission& submission);
    // What a request gets if it names no memory, by the config.
    [[nodiscard]] std::optional<Bytes> memory_share(const Request& request) const;
    JobStatus parent_of(const Dependency& dependency);
    void prepare(const Person& person, JobSpec& spec);
    void check(const Submission& submission);
    JobId add(const Submission& submission, ContextId context, bool held,
              std::optional<ScriptId> script);
    [[nodiscard]] Submission new_submission(const Person& person, std::optional<JobId> submitted_by,
                                            const std::optional<std::string>& log_folder) const;
    [[nodiscard]] std::int64_t cpus_granted(const Request& request) const;
    [[nodiscard]] std::vector<std::string> limit_warnings(const Context& context) const;
    void warn(const Submission& submission, std::vector<std::string>& warnings);

    Books* books_;
    const Config* config_;
    const Machine* machine_;
    const Permissions* permissions_;
    bool warned_of_logout_ = false;
};

}  // namespace rmgr
