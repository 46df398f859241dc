// Checks, completes and accepts new jobs. A request is refused before anything is changed.
// sizing.cpp fills in the resources that a request leaves open.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/control/access/permissions.hpp"
#include "core/control/context/state.hpp"
#include "core/control/jobs/queues.hpp"
#include "core/control/nodes/node_registry.hpp"
#include "core/launch/log_owners.hpp"
#include "core/messages/submitting.hpp"

namespace rmgr::control {

// There is a limit because each such task keeps a request of its own in memory.
constexpr std::int64_t max_tasks_with_own_request = 100'000;

class Admission {
public:
    Admission(State& state, const NodeRegistry& nodes, const Permissions& permissions)
        : state_(&state), nodes_(&nodes), permissions_(&permissions) {}

    // Fills in all that the config, the history and the job's dependencies decide.
    Submission prepare(const User& user, message::Submit& request);
    message::Submitted submit(const User& user, message::Submit request);
    message::SubmittedMany submit(const User& user, message::SubmitMany request);

    // These are for a request that is new or edited. `require_fit` throws if it could never start.
    void complete_request(Request& request, const JobSpec& spec, const std::string& user);
    void require_fit(const Request& asked, const JobSpec& spec, const std::string& user);
    // Returns true, and notes that in the submission, if the job is to run this copy of its script.
    bool use_script(const ScriptCopy& script, Submission& submission,
                    std::vector<std::string>& warnings);
    // Throws unless the user may have one more unfinished job.
    void require_quota(const std::string& user) const;
    // This is for a job that is new, or that moves to another queue or account.
    void assign_queue(JobSpec& spec, const User& owner) const {
        control::assign_queue(spec, owner, state_->config().policies);
    }

private:
    [[nodiscard]] const Machine& local_machine() const { return nodes_->at(local_node).machine; }
    void drop_doomed_alternatives(JobSpec& spec);
    TaskNotes notes_for(std::vector<message::OwnRequest> own, const Submission& submission);
    // Returns the memory that the config gives to a request that names none.
    [[nodiscard]] std::optional<Bytes> default_memory(const Request& request) const;
    JobStatus parent_of(const Dependency& dependency);
    void prepare(const User& user, JobSpec& spec);
    void check(const Submission& submission);
    JobId add(const Submission& submission, ContextId context, bool held,
              std::optional<ScriptId> script);
    [[nodiscard]] Submission new_submission(const User& user, std::optional<JobId> submitted_by,
                                            const std::optional<std::string>& log_folder) const;
    [[nodiscard]] std::int64_t cpus_granted(const Request& request) const;
    [[nodiscard]] std::vector<std::string> limit_warnings(const Context& context) const;
    void warn(const Submission& submission, std::vector<std::string>& warnings);

    State* state_;
    const NodeRegistry* nodes_;
    const Permissions* permissions_;
    LogOwners log_owners_;
    Undoable<bool> warned_of_logout_{state_->undo_log()};
};

}  // namespace rmgr::control
