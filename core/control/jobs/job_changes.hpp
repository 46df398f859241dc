// What users do to jobs that exist. changes.cpp picks the jobs and tasks; repairs.cpp edits and
// retries.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/control/jobs/admission.hpp"

namespace rmgr::control {

class JobChanges {
public:
    JobChanges(State& state, Admission& admission, const Permissions& permissions)
        : state_(&state), admission_(&admission), permissions_(&permissions) {}

    // Throws if an id or a task is unknown.
    std::vector<Scope> scopes(const message::Change& request);
    message::Changed apply(const User& by, const message::Change& request,
                           const std::vector<Scope>& scopes);
    // While nothing can be stored, a job that fills the disk must still be stoppable. This sends
    // the cancel or the signal without recording it, and returns the error that says so.
    Error apply_unrecorded(const message::Change& request, const std::vector<Scope>& scopes);
    void cancel_all(const std::string& why);
    // Known only once the batch has been scheduled.
    void add_under_way(message::Changed& reply) const;

private:
    // On a shared instance: checks the finer rights first, and notes what an admin has done.
    ChangeResult act_as(const User& by, const message::Change& request, const Scope& scope);
    ChangeResult act(const User& by, const message::Change& request, const Scope& scope);
    std::string refusal(message::Action action, const Scope& scope);

    // These throw what is to be the job's refusal, before they change anything.
    struct Edit;
    // A filter leaves such jobs out silently.
    struct NoLimitToExtend : Error {
        NoLimitToExtend()
            : Error{ErrorKind::refused, "it has no time limit to extend",
                    "to give it one, leave out the +"} {}
    };
    Edit prepare_edit(const User& by, const Scope& scope, const message::Change& change,
                      const RangeSet& to_run);
    void apply_edit(const Scope& scope, const JobEdit& amendment, const Edit& edit);
    ChangeResult edit(const User& by, const Scope& scope, const message::Change& request);
    ChangeResult retry(const User& by, const Scope& scope, const message::Change& request);
    // Gives a job whose environment was erased one that is made from the caller's.
    void give_environment(JobId id, const Submission& submission,
                          const std::vector<std::string>& callers);
    // Gives tasks that are retried the present text of their script.
    void renew_script(const User& by, JobId id, const Submission& submission,
                      const message::Change& request, const std::optional<RangeSet>& only);
    RangeSet not_doomed(const JobSpec& spec, RangeSet positions);
    void reopen(JobId id, const Submission& submission, const JobStatus& status,
                const RangeSet& positions);
    void retry_dependents(const User& by, JobId parent, const message::Change& request);

    State* state_;
    Admission* admission_;
    const Permissions* permissions_;
    std::vector<std::string> warnings_;  // for the reply that `apply` is making
};

}  // namespace rmgr::control
