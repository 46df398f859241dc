// Takes in new jobs. A request is refused before anything is changed.
#pragma once

#include <string>
#include <vector>

#include "cmd/broker/books.hpp"
#include "cmd/broker/config.hpp"
#include "cmd/broker/enrolment.hpp"
#include "cmd/wire/messages.hpp"

namespace rmgr {

class Admission {
public:
    Admission(Books& books, const Config& config, const Machine& machine);

    // Fills in all that the config, the history and the parents decide.
    Submission prepare(message::Submit& request);
    message::Submitted submit(message::Submit request);
    message::SubmittedMany submit(message::SubmitMany request);

    // For a request that is new or edited. The second throws unless it could fit.
    void settle(Request& request, const JobSpec& spec);
    void require_fit(const Request& request, const JobSpec& spec);
    // For a job that is new, or moves to another queue or account.
    void enrol(JobSpec& spec) const { rmgr::enrol(spec, person_, config_->policies); }

private:
    Standing parent_of(const Dependency& dependency);
    void prepare(JobSpec& spec);
    void check(const Submission& submission);
    JobId add(const Submission& submission, ContextId context, bool held);
    [[nodiscard]] Submission new_submission(std::optional<JobId> submitted_by) const;
    void warn(const Submission& submission, std::vector<std::string>& warnings);

    Books* books_;
    const Config* config_;
    const Machine* machine_;
    Person person_;
    bool warned_of_logout_ = false;
};

}  // namespace rmgr
