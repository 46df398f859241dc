// What users do to jobs that exist. job_changes.cpp selects the jobs and tasks, and
// edit_and_retry.cpp edits and retries them.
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
    // Call this after the batch, because only the scheduling pass decides what is still under way.
    void add_unfinished_changes(message::Changed& reply) const;

private:
    // On a shared instance, this checks the permissions for the one job and logs what an admin has
    // done. It then calls `act`.
    ChangeResult act_with_checks(const User& by, const message::Change& request,
                                 const Scope& scope);
    ChangeResult act(const User& by, const message::Change& request, const Scope& scope);
    std::string refusal(message::Action action, const Scope& scope);

    struct PreparedEdit;
    // An edit by filter leaves such jobs out without a message.
    struct NoLimitToExtend : Error {
        NoLimitToExtend()
            : Error{ErrorKind::refused, "it has no time limit to extend",
                    "to set a limit, leave out the +"} {}
    };
    PreparedEdit prepare_edit(const User& by, const Scope& scope, const message::Change& change,
                              const RangeSet& to_run);
    void apply_edit(const Scope& scope, const JobEdit& edit, const PreparedEdit& prepared);
    // These two throw the refusal for the job, before they change anything.
    ChangeResult edit(const User& by, const Scope& scope, const message::Change& request);
    ChangeResult retry(const User& by, const Scope& scope, const message::Change& request);
    // Gives a job whose environment was erased a new one that is made from the caller's.
    void give_environment(JobId id, const Submission& submission,
                          const std::vector<std::string>& environment);
    // Gives the retried tasks the present text of their script.
    void renew_script(const User& by, JobId id, const Submission& submission,
                      const message::Change& request, const std::optional<RangeSet>& only);
    RangeSet without_doomed(const JobSpec& spec, RangeSet positions);
    void reopen(JobId id, const Submission& submission, const JobStatus& status,
                const RangeSet& positions);
    void retry_dependents(const User& by, JobId parent, const message::Change& request);

    State* state_;
    Admission* admission_;
    const Permissions* permissions_;
    std::vector<std::string> warnings_;  // These belong to the reply that `apply` is making.
};

}  // namespace rmgr::control
